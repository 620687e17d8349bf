"""Evidence that is not a plain P-value, and other programs' layouts."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from posterity.errors import InputError
from posterity.scans import read_p_values
from posterity.scans.typed import parse_typed
from posterity.tables import Source, open_table

Z_95 = stats.norm.isf(0.025)
OR_Z = math.log(1.14) / (math.log(1.30) / (2 * Z_95))


@pytest.mark.parametrize(
    ("content", "p", "direction"),
    [
        ("id,z\na,-2.5\n", 2 * stats.norm.sf(2.5), -1),
        ("id,t,df\na,2.2,28\n", 2 * stats.t.sf(2.2, 28), 1),
        ("id,chisq,df\na,9.1,3\n", stats.chi2.sf(9.1, 3), None),
        ("term,estimate,std.error\na,-0.6,0.2\n", 2 * stats.norm.sf(3), -1),
        ("id,beta,se,df\na,0.6,0.2,10\n", 2 * stats.t.sf(3, 10), 1),
        ("id,OR,SE\na,0.5,0.25\n", 2 * stats.norm.sf(math.log(2) / 0.25), -1),
        ("study,OR,L95,U95\na,1.14,1.00,1.30\n", 2 * stats.norm.sf(OR_Z), 1),
        ("id,beta,lower,upper\na,1,0,2\n", 0.05, 1),
        (",Estimate,Std. Error,t value,Pr(>|t|)\na,0.6,0.2,3,0.013\n", 0.013, 1),
    ],
)
def test_each_form_of_evidence_gives_its_p_value(table_of, content, p, direction):
    tests = read_p_values(table_of(content))
    assert np.exp(tests.log_p[0]) == pytest.approx(p, rel=1e-10)
    assert (tests.direction if direction is None else tests.direction[0]) == direction


def test_a_p_value_printed_as_0_comes_from_the_statistic(table_of):
    tests = read_p_values(table_of("id,P,beta,se\na,0,1.0,0.02\nb,<4.9E-324,1,0.02\nc,0,0.1,1\n"))
    assert tests.log_p[:2] == pytest.approx(math.log(2) + stats.norm.logsf(50))
    assert list(tests.is_bound) == [False, False, True]
    assert any("Computed 2 P-values" in warning for warning in tests.warnings)


def test_a_zero_is_never_weaker_than_another_row(table_of):
    log_p = read_p_values(table_of("p\n0\n1e-400\n0.5\n")).log_p
    assert log_p[0] <= log_p[1]


def test_a_p_value_outranks_its_estimate_and_the_disagreement_is_counted(table_of):
    header = "MarkerID Allele1 Allele2 AF_Allele2 BETA SE Tstat p.value p.value.NA\n"
    rows = "a A C 0.1 0.6 0.12 48.9 3e-7 1e-9\nb A C 0.1 -0.6 0.12 -48.9 0.4 1e-9\n"
    tests = read_p_values(table_of(header + rows))
    assert tests.roles.layout_name == "SAIGE"
    np.testing.assert_allclose(np.exp(tests.log_p), [3e-7, 0.4])
    assert (list(tests.direction), list(tests.effect_allele)) == ([1, -1], ["C", "C"])
    assert "Found 1 P-value far from" in tests.warnings[0]
    assert "line 3" in tests.warnings[0]


def test_a_failed_fit_is_left_out_but_not_a_standard_error_that_was_rounded(table_of):
    tests = read_p_values(table_of("p,beta,se\n0.1,1,0\n0.1,1,Inf\n1e-9,0.0002,0.0000\n"))
    assert list(tests.left_out[:2]) == ["a standard error of 0 or infinity"] * 2
    assert np.isfinite(tests.log_p[2])


def test_odds_ratios_under_the_name_of_effects_are_not_taken_for_effects(table_of):
    rows = "".join(f"{ratio:.3f},0.1\n" for ratio in np.linspace(0.8, 1.25, 30))
    table = table_of("effect,se\n" + rows)
    with pytest.raises(InputError, match=r"centres on 1.*odds_ratio=effect"):
        read_p_values(table)
    assert read_p_values(table, chosen={"odds_ratio": "effect"}).effect[0] == math.log(0.8)
    assert read_p_values(table_of("effect,p\n" + rows)).direction is None


def test_logarithms_under_the_name_of_p_get_a_hint(table_of):
    table = table_of("id,P\n" + "a,0.13\nb,7.3\n" * 5)
    with pytest.raises(InputError, match=r"line 3 .* as log10_p=P"):
        read_p_values(table)
    assert read_p_values(table, chosen={"log10_p": "P"}).log_p[1] == -7.3 * math.log(10)


def test_a_role_can_be_given_or_taken_away(table_of):
    table = table_of("Marker,p,z\nrs1,0.5,3\n")
    tests = read_p_values(table, chosen={"id": "marker", "p": ""})
    assert (tests.ids[0], np.exp(tests.log_p[0])) == ("rs1", pytest.approx(2 * stats.norm.sf(3)))
    with pytest.raises(InputError, match=r"cannot be 'postion'. Did you mean 'position'"):
        read_p_values(table, chosen={"postion": "z"})


def test_the_main_test_may_be_dominant_and_another_may_be_asked_for(table_of):
    table = table_of("SNP TEST P\nrs1 DOM 0.7\nrs1 AGE 0.001\n")
    assert list(np.isnan(read_p_values(table).log_p)) == [False, True]
    assert list(np.isnan(read_p_values(table, test="AGE").log_p)) == [True, False]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,t\na,2\n", "a column 'df' for its statistic"),
        ("id,beta,se\na,1,-1\n", "'se' on line 2 .* is negative"),
        ("id,OR,L95,U95\na,2,0.5,1.5\n", "'U95' on line 2 .* below its estimate"),
        ("id,z\na,big\n", "'z' on line 2 .* not a number"),
        ("id;p;z;n\na;0.01;1,5;1.200\n", None),
    ],
)
def test_evidence_that_makes_no_sense_is_refused(table_of, content, message):
    table = table_of(content)
    with pytest.raises(InputError, match=message or r"'1.200'.*the option decimal"):
        read_p_values(table) if message else table.read().numbers("n")


@pytest.mark.parametrize(
    ("typed", "family", "df", "p"),
    [
        ("p = .03", None, (), 0.03),
        ("z = −2.5", "z", (), 2 * stats.norm.sf(2.5)),
        ("t(28) = 2.2", "t", (28,), 2 * stats.t.sf(2.2, 28)),
        ("T (17.4)=2.2, p = .04", "t", (17.4,), 2 * stats.t.sf(2.2, 17.4)),
        ("t(1,234) = 2.2", "t", (1234,), 2 * stats.t.sf(2.2, 1234)),
        ("t28 = -2.20", "t", (28,), 2 * stats.t.sf(2.2, 28)),
        ("F2,28 = 2.20", "f", (2, 28), stats.f.sf(2.2, 2, 28)),
        ("F(1,234) = 2.2", "f", (1, 234), stats.f.sf(2.2, 1, 234)),
        ("F(2, 1,234) = 2.2", "f", (2, 1234), stats.f.sf(2.2, 2, 1234)),
        ("P = 3.2 × 10⁻⁸", None, (), 3.2e-8),
        ("F(3, 44) = 4.1", "f", (3, 44), stats.f.sf(4.1, 3, 44)),
        ("χ²(2, N = 1,170) = 14.14", "chi2", (2,), stats.chi2.sf(14.14, 2)),
        ("r(48) = .30", "t", (48,), 2 * stats.beta.sf(0.3, 24, 24, loc=-1, scale=2)),
        ("OR 1.14 (95% CI 1.00 to 1.30)", "z", (), 2 * stats.norm.sf(OR_Z)),
        ("hazard ratio, 1.14; 95% CI, 1.00–1.30", "z", (), 2 * stats.norm.sf(OR_Z)),
        ("beta = -1 (90% CI -2 to 0)", "z", (), 0.1),
        ("b = 0.6, SE = 0.2", "z", (), 2 * stats.norm.sf(3)),
    ],
)
def test_a_result_is_read_as_papers_print_it(typed, family, df, p):
    report = parse_typed(typed)
    assert (report.family, report.df) == (family, df)
    assert math.exp(report.log_p) == pytest.approx(p, rel=1e-10)


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("t = 2.2", "needs 1 degrees of freedom"),
        ("OR 2 (95% CI 1.0 to 1.3)", "outside its own interval"),
        ("gain 1.14 (1.00 to 1.30)", "a ratio or a difference"),
        ("F(1, 2) = -3", "is negative"),
        ("significant", "is not a P-value or a test"),
    ],
)
def test_a_typed_result_that_makes_no_sense_is_refused(typed, message):
    with pytest.raises(InputError, match=message):
        parse_typed(typed)


def read_format(public_data, name):
    return read_p_values(open_table(Source.at(public_data / "formats" / name)))


@pytest.mark.parametrize(
    ("name", "layout", "first_id", "p", "effect", "allele", "n"),
    [
        ("bolt_lmm.stats.gz", "BOLT-LMM", "rs143500173", 0.23, 0.485396, "T", None),
        ("daner_style_ldsc_fixture.tsv", "daner", "rs185339560", 0.1341, 0.035695, "T", 6702),
        ("gwas_ssf_example.tsv", "GWAS-SSF", "1:869388", 0.1, -0.016619, "A", None),
        ("metal_samplesize.tbl", "METAL", "rs217377", 0.2625, None, "T", 6806),
        ("metal_stderr.tbl", "METAL", "rs217377", 0.3841, 0.0122, "T", None),
        ("plink19.assoc", "PLINK 1.9", "rs62224621", 0.5794, -0.093761, "C", None),
        ("plink2_firth_na.glm.logistic.hybrid", "PLINK 2", "rs62224621", 0.89, -0.09114, "C", 58),
        ("plink2_log10.glm.linear", "PLINK 2", "rs62224621", 0.93411, -0.0074297, "C", 368),
        ("regenie_firth_Y1.regenie", "REGENIE", "1", 0.73593, 0.0775674, "1", 494),
        ("saige_v0.txt", "SAIGE", "rs4", 0.961485, -0.038883, "C", 1000),
        ("saige_v1.txt", "SAIGE", "rs4", 0.932233, -0.0672419, "C", 1000),
    ],
)
def test_a_programs_own_file_needs_no_option(
    public_data, name, layout, first_id, p, effect, allele, n
):
    tests = read_format(public_data, name)
    assert (tests.roles.layout_name, tests.ids[0]) == (layout, first_id)
    assert np.exp(tests.log_p[0]) == pytest.approx(p, rel=1e-4)
    assert tests.effect[0] == pytest.approx(effect, rel=1e-4) if effect else tests.effect is None
    assert tests.effect_allele[0] == allele
    assert (tests.n if n is None else tests.n[0]) == n


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("plink19_covar_ci.assoc.logistic", "plink2_covar.glm.logistic.hybrid"),
        ("plink19_p_zero.assoc.linear", "plink2_p_1e-641.glm.linear"),
    ],
)
def test_the_two_versions_of_plink_agree(public_data, old, new):
    old, new = read_format(public_data, old), read_format(public_data, new)
    assert list(old.ids) == list(new.ids)
    np.testing.assert_allclose(old.log_p, new.log_p, rtol=2e-3, atol=2e-3)


@pytest.mark.parametrize(
    ("name", "reading", "adjusted"),
    [
        ("edger_qlf.write_csv2.csv", {"sep": ";", "decimal": ","}, "FDR"),
        ("limma_toptable.write_table.tsv.gz", {"sep": "\t"}, "adj.P.Val"),
    ],
)
def test_an_adjusted_column_is_reproduced_from_the_raw_one(public_data, name, reading, adjusted):
    from posterity import fdr

    theirs = pd.read_csv(public_data / "formats" / name, **reading)[adjusted]
    ours = fdr(log10_p=read_format(public_data, name).log_p / math.log(10)).p_bh
    np.testing.assert_allclose(ours, theirs, rtol=1e-9)


def test_a_p_value_printed_as_0_comes_from_its_logarithm(table_of):
    tests = read_p_values(table_of("id,P,LOG10P\na,0,412.5\nb,0,350\nc,0.1,1\nd,0,NA\n"))
    assert tests.log_p[:3] / math.log(10) == pytest.approx([-412.5, -350, -1])
    assert list(tests.is_bound) == [False, False, False, True]


def test_an_estimate_that_cannot_be_read_is_not_passed_over_in_silence(table_of):
    tests = read_p_values(table_of("p,beta,se\n0.5,NA,NA\n0.05,(0.2),0.1\n0.05,0.2,0.1?\n"))
    (warning,) = tests.warnings
    assert "2 P-values beside an estimate or SE that is not a number" in warning
    assert "line 3" in warning


def test_the_odds_ratios_interval_gives_the_se_of_its_logarithm(table_of):
    tests = read_p_values(table_of("p,beta,OR,L95,U95\n0.05,0.13,1.14,1,1.3\n"))
    assert tests.se[0] == pytest.approx(math.log(1.3) / (2 * Z_95))


def test_covariates_are_known_in_any_letter_case(table_of):
    table = table_of("id,test,p\na,add,0.7\na,age,0.001\nb,ADD,0.2\n")
    assert list(read_p_values(table).left_out.isna()) == [True, False, True]
    assert list(read_p_values(table, test="Age").left_out.isna()) == [False, True, False]
