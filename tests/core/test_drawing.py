import warnings

from matplotlib.font_manager import fontManager

from posterity.drawing import new_figure, render


def titled(title):
    figure, axes = new_figure(2, 1)
    axes.set_title(title)
    return figure


def test_chinese_labels_are_drawn_with_an_installed_font(missing):
    if not any("CJK" in font.name or "Micro Hei" in font.name for font in fontManager.ttflist):
        missing("No Chinese font is installed, such as Debian's fonts-wqy-microhei")
    with warnings.catch_warnings(action="error"):  # a missing letter is a warning and a box
        assert render(titled, "吸烟", "png") != render(titled, "年龄", "png")
