"""Tables whose names mislead, each with the reading that its own numbers give."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from posterity.errors import InputError
from posterity.scans import read_p_values
from posterity.tables import Source, open_table
from posterity.tables.formats.archives import pack
from tests.support.kinds import computed

LOG10_P_OF_45 = (stats.norm.logsf(45) + math.log(2)) / math.log(10)


def read(path, **options):
    return read_p_values(open_table(Source.at(path)), **options)


@pytest.mark.parametrize(
    ("name", "n_tests", "n_discoveries", "first_id"),
    [
        ("gemma_small.assoc.txt", 8, 2, "m1"),
        ("raw_p_one_sided.csv", 4, 2, "set A"),
        ("spss_logistic.csv", 4, 3, "age"),
        ("sas_logistic.csv", 4, 3, "age"),
        ("lnp_in_pval.tsv", 200, 8, "1:100"),
        ("rvtests_wald.tsv", 20, 3, "1:105"),
        ("cuffdiff_notest.diff", 3, 2, "XLOC_1"),
        ("perm_zero.tsv", 200, 0, "G0"),
        ("repeated_header.tsv", 200, 8, "rs1000"),
    ],
)
def test_the_discoveries_are_those_of_the_tables_own_tests(
    samples, name, n_tests, n_discoveries, first_id
):
    result = computed("fdr", files={"data": samples / name})
    assert (result.summary["n_tests"], result.summary["n_discoveries"]) == (n_tests, n_discoveries)
    assert result.tables["tests"]["id"][0] == first_id


@pytest.mark.parametrize(
    ("name", "field", "first"),
    [
        ("geo2r_small.tsv", "direction", [-1, 1, 1, -1]),
        ("stata_logistic.csv", "se", [0.35, 0.35, 0.2]),
        ("broom_exponentiated.csv", "direction", [1, 1, -1, 1, 1, -1]),
        ("regenie_htp_hits.regenie", "effect", [-0.6075, 1.111, 0.8963]),
        ("regenie_htp_hits.regenie", "se", [0.0907, 0.2016, 0.1519]),
        ("scanpy_zero.csv", "direction", [1, -1, 1, -1]),
        ("scanpy_zero.csv", "log_p", [LOG10_P_OF_45 * math.log(10)]),
        ("log10p_inf.tsv", "log_p", [LOG10_P_OF_45 * math.log(10)]),
        ("perm_zero.tsv", "log_p", np.log([1 / 101, 1 / 101, 0.43])),
        ("daner_quantitative_5000_people.tsv", "n", [5000]),
        ("ssf_or_with_ci_and_no_se.tsv", "se", [0.05] * 3),
        ("space_header_tab_rows.txt", "log_p", np.log([6.33e-5])),
        ("gwas.vcf", "log_p", np.log([6.33e-5, 0.0455, 0.841])),
        ("times_ten.tsv", "log_p", np.log([4.1e-9, 2.5e-12, 7e-3, 0.4])),
        ("gemma_nan.assoc.txt", "log_p", np.log([0.01, np.nan, np.nan, 0.4])),
        ("snptest.out", "log_p", np.log([6.3e-5, 0.84])),
        ("snptest.out", "effect", [0.2, -0.01]),
        ("perseus.txt", "log_p", np.log([10**-4.2, 10**-0.3])),
        ("perseus.txt", "direction", [1, -1]),
        ("metafor_yi_vi.csv", "se", np.sqrt([0.015, 0.026, 0.067])),
    ],
)
def test_the_numbers_are_what_the_program_meant(samples, name, field, first):
    found = getattr(read(samples / name), field)[: len(first)]
    assert found == pytest.approx(first, rel=4e-3, nan_ok=True)


def test_the_rest_of_what_the_samples_say(samples):
    assert read(samples / "broom_exponentiated.csv").warnings == []
    assert (read(samples / "regenie_htp_hits.regenie").direction < 0).sum() == 6
    assert list(read(samples / "scanpy_zero.csv").ids[:2]) == ["G0", "G1"]
    assert list(read(samples / "gwas.vcf").effect_allele) == ["A", "T", "G"]
    assert len(read(samples / "space_header_tab_rows.txt").log_p) == 12
    shrunk = read(samples / "pydeseq2_shrunk.csv")
    assert (shrunk.effect, shrunk.se, list(shrunk.direction[:3])) == (None, None, [1, 1, -1])


def test_as_many_cases_as_controls_are_still_both_counted(samples, table_of):
    text = (samples / "daner_quantitative_5000_people.tsv").read_text()
    # The SE of 5,000 cases and 5,000 controls at a frequency of 0.3 is 0.0309.
    for ratio, doubled in (("1.12750", "1.18500"), ("0.95123", "0.93160"), ("0.0218", "0.0309")):
        text = text.replace(ratio, doubled)
    assert read_p_values(table_of(text)).n[0] == 10_000


@pytest.mark.parametrize("heading", ["Gene symbol", "Symbol", "Gene name", "Protein"])
def test_a_column_of_names_names_the_rows(table_of, heading):
    assert list(read_p_values(table_of(f"{heading},p\nTP53,0.1\nEGFR,0.2\n")).ids) == [
        "TP53",
        "EGFR",
    ]


def test_a_conditional_saige_scan_asks_which_test(table_of):
    header = "MarkerID Allele1 Allele2 AF_Allele2 BETA SE Tstat p.value BETA_c SE_c p.value_c\n"
    rows = "a A C .1 0.600 0.200 15 0.0027 -0.100 0.250 0.6892\n"
    table = table_of(header + rows + rows.replace("a", "b"))
    with pytest.raises(InputError, match=r"'p.value' and 'p.value_c': name the one"):
        read_p_values(table)
    assert read_p_values(table, chosen={"p": "p.value"}).effect[0] == 0.6
    tests = read_p_values(table, chosen={"p": "p.value_c"})
    assert (tests.effect[0], tests.se[0]) == (-0.1, 0.25)


def test_files_with_the_same_ids_are_not_pooled(tmp_path):
    for name in ("liver", "lung"):
        (tmp_path / name).write_text("gene,p\nTP53,0.1\nEGFR,0.2\n")
    pack([tmp_path / "liver", tmp_path / "lung"], tmp_path / "both")
    with pytest.raises(InputError, match=r"'TP53' in liver and on line 2 of lung.*separate"):
        read(tmp_path / "both")
    assert len(read(tmp_path / "both", chosen={"id": ""}).log_p) == 4


# z is 2.5, -1.5 and 0.5, with an SE of 0.2. On 20 df, those are t.
Z, NAMES = np.array([2.5, -1.5, 0.5]), ["a", "b", "c"]
NORMAL, T_20 = 2 * stats.norm.sf(np.abs(Z)), 2 * stats.t.sf(np.abs(Z), 20)
VALUES = {"b": 0.2 * Z, "z": Z, "chi": Z**2, "OR": np.exp(0.2 * Z), "OR_se": 0.2 * np.exp(0.2 * Z)}
VALUES |= {
    "lo": np.exp(0.2 * (Z - 1.96)),
    "hi": np.exp(0.2 * (Z + 1.96)),
    "std": Z * [0.1, 0.3, 0.2],
}
PROGRAMS = {
    "SPSS linear": ("Model,B,Std. Error,Beta,t,Sig.", "{id},{b},0.2000,{std},{z},{p}", T_20),
    "SPSS linear, as it is pasted": (
        "Model,,Unstandardized Coefficients,,Standardized Coefficients,t,Sig.\n"
        ",,B,Std. Error,Beta,,",
        "1,{id},{b},0.2000,{std},{z},{p}",
        T_20,
    ),
    "SPSS Cox": (
        "Term,B,SE,Wald,df,Sig.,Exp(B),Lower,Upper",
        "{id},{b},0.2000,{chi},1,{p},{OR},{lo},{hi}",
        NORMAL,
    ),
    "SAS REG": (
        "Variable,DF,Parameter Estimate,Standard Error,t Value,Pr > |t|",
        "{id},1,{b},0.2000,{z},{p}",
        T_20,
    ),
    "SAS PHREG": (
        "Parameter,DF,Estimate,StdErr,ChiSq,ProbChiSq,HazardRatio",
        "{id},1,{b},0.2000,{chi},{p},{OR}",
        NORMAL,
    ),
    "SAS without P": ("Parameter,DF,Estimate,Standard Error", "{id},1,{b},0.2000", NORMAL),
    "Stata regress": ("y,Coefficient,Std. err.,t,P>|t|", "{id},{b},0.2000,{z},{p}", T_20),
    "Stata stcox": (
        "_t,Haz. ratio,Std. err.,z,P>|z|,[95% conf.,interval]",
        "{id},{OR},{OR_se},{z},{p},{lo},{hi}",
        NORMAL,
    ),
    "Stata poisson": ("y,IRR,Std. Err.,z,P>|z|", "{id},{OR},{OR_se},{z},{p}", NORMAL),
    "broom lm": ("term,estimate,std.error,statistic,p.value", "{id},{b},0.2000,{z},{p}", T_20),
    "broom exponentiated": (
        "term,estimate,std.error,statistic,p.value",
        "{id},{OR},0.2000,{z},{p}",
        NORMAL,
    ),
    "coxph": (",coef,exp(coef),se(coef),z,Pr(>|z|)", "{id},{b},{OR},0.2000,{z},{p}", NORMAL),
    "GEMMA -lmm 4": (
        "chr,rs,ps,allele1,allele0,beta,se,p_wald,p_lrt,p_score",
        "1,{id},5,A,G,{b},0.2000,{p},0.5,0.5",
        T_20,
    ),
    "PLINK --mh": (
        "CHR,SNP,BP,A1,MAF,A2,CHISQ,P,OR,SE,L95,U95,CHISQ_BD,P_BD",
        "1,{id},5,A,.3,G,{chi},{p},{OR},0.2000,{lo},{hi},1,.3",
        NORMAL,
    ),
    "an SE named after its estimate": (
        "SNP,PValue,SnpWeight,SnpWeightSE,EffectSize",
        "{id},{p},{b},0.2000,{chi}",
        NORMAL,
    ),
    "an SD for an SE": (
        "MARKER_ID,EFFECT_SIZE,EFFECT_SIZE_SD,PVALUE",
        "{id},{b},0.2000,{p}",
        NORMAL,
    ),
    "one cell": ("Exposure,OR (95% CI)", "{id},{OR} ({lo}–{hi})*", NORMAL),
    "two cells": ("Exposure,aHR,95% CI,P", '{id},{OR},"[{lo}, {hi}]",{p}**', NORMAL),
    "SE in brackets": ("Exposure,β (SE),P value", "{id},{b}*** (0.2000),{p}†", NORMAL),
    "whole estimates": ("Exposure,Finding", "{id},OR {OR} (95% CI {lo} to {hi})", NORMAL),
}


def written(header, row, p):
    cells = (
        {name: f"{values[at]:.4f}" for name, values in (VALUES | {"p": p}).items()}
        for at in range(3)
    )
    return "\n".join(
        [header, *(row.format(id=id, **one) for id, one in zip(NAMES, cells, strict=True))]
    )


@pytest.mark.parametrize(("header", "row", "p"), PROGRAMS.values(), ids=PROGRAMS)
def test_each_layout_gives_the_same_tests(table_of, header, row, p):
    tests = read_p_values(table_of(written(header, row, p)))
    assert np.exp(tests.log_p) == pytest.approx(p, rel=5e-3)
    assert tests.effect == pytest.approx(0.2 * Z, abs=1e-4)
    assert tests.se == pytest.approx([0.2] * 3, rel=1e-3)
    assert (list(tests.ids), tests.warnings) == (NAMES, [])


def test_a_negative_se_beside_a_p_value_is_missing(table_of):
    tests = read_p_values(table_of("p,beta,se\n4e-8,-0.018,-0.003\n6e-9,0.028,0.005\n"))
    np.testing.assert_array_equal(tests.se, [np.nan, 0.005])


def test_the_t_of_plinks_tdt_is_a_count(table_of):
    table = table_of("CHR SNP BP A1 A2 T U OR CHISQ P\n1 rs1 9 A G 30 60 0.5 10 0.001565\n")
    tests = read_p_values(table)
    assert (tests.se, tests.direction[0], tests.warnings) == (None, -1, [])


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("EffectSize,p", "0.0{n},0.0{n}"),
        ("stat,p", "2.0{n},0.04{n}"),
        ("OR or BETA,p", "{n}.5,0.0{n}"),
        ("Enrichment_std_error,Enrichment_p,Coefficient,Coefficient_se", "0.1,0.0{n},-0.{n},2.0"),
    ],
)
def test_a_column_that_is_no_signed_estimate_of_this_test_gives_no_direction(table_of, header, row):
    rows = (row.format(n=n) for n in range(1, 9))
    assert read_p_values(table_of("\n".join([header, *rows]))).direction is None


def test_a_code_in_place_of_an_estimate_and_a_closing_remark_are_passed_over(table_of):
    rows = "1.0\t0.02\t1.98\t0.0455\n-999\t-999\t-999\t0.01\n#Genomic control is: 0.94\n"
    tests = read_p_values(table_of("beta\tlower\tupper\tpvalue\n" + rows))
    np.testing.assert_array_equal(tests.direction, [1, np.nan])
    assert np.exp(tests.log_p) == pytest.approx([0.0455, 0.01])


def test_a_column_of_whole_results_gives_each_its_own_test(table_of):
    rows = ["t(28) = 2.2", "z = −3.1**", '"F(2, 28) = 2.2, p = .13"', "NA"]
    tests = read_p_values(table_of("study,outcome\n" + "".join(f"s,{row}\n" for row in rows)))
    expected = [2 * stats.t.sf(2.2, 28), 2 * stats.norm.sf(3.1), stats.f.sf(2.2, 2, 28), np.nan]
    assert np.exp(tests.log_p) == pytest.approx(expected, nan_ok=True)
    assert tests.direction == pytest.approx([1, -1, np.nan, np.nan], nan_ok=True)
    assert (tests.df[0], tests.effect, tests.se) == (28, None, None)


@pytest.mark.parametrize(
    "cell", ["3.2 × 10–8", "3.2×10⁻⁸", "3.2 x 10^-8", "3,2·10−8", "3.2 × 10(-8)***", "3.2E-08 *"]
)
def test_a_power_of_ten_is_read_as_papers_print_it(table_of, cell):
    assert np.exp(read_p_values(table_of(f"id\tp\na\t{cell}\n")).log_p) == pytest.approx([3.2e-8])


def test_a_reference_level_has_no_test_and_a_garbled_interval_is_refused(table_of):
    text = "Level,HR (95% CI)\nnever,1 (reference)\npast,0.70 (0.55-0.89)\nnow,2.0 (1.0-4.0)\n"
    assert list(read_p_values(table_of(text)).left_out.isna()) == [False, True, True]
    with pytest.raises(InputError, match="line 4"):
        read_p_values(table_of(text.replace("1.0-4.0", "1.0-")))


def test_a_row_of_starred_numbers_is_not_taken_for_the_header(table_of):
    rows = (
        "smoker,0.70 (0.55-0.89),0.004**\nmale,1.52 (1.10-2.10),0.011*\nurban,1.05 (0.80-1.38),0.73"
    )
    tests = read_p_values(table_of("Exposure,Adjusted OR (95% CI),P\n" + rows))
    assert np.exp([tests.log_p, tests.effect]) == pytest.approx(
        np.array([[0.004, 0.011, 0.73], [0.7, 1.52, 1.05]])
    )


def test_a_crude_and_an_adjusted_ratio_are_told_apart_by_the_p_values_or_by_the_user(table_of):
    header = "Exposure,Crude OR (95% CI),Adjusted OR (95% CI)"
    rows = ["a,2.00 (1.60-2.50),0.70 (0.55-0.89)", "b,3.00 (2.00-4.50),1.05 (0.80-1.38)"]
    table = table_of("\n".join([header, *rows]))
    with pytest.raises(InputError, match="name the one to use"):
        read_p_values(table)
    assert read_p_values(table, chosen={"odds_ratio": "2"}).effect[0] == math.log(2)
    with_p = table_of(f"{header},P\n{rows[0]},0.004\n{rows[1]},0.73")
    assert read_p_values(with_p).effect[0] == math.log(0.7)


@pytest.mark.parametrize("column", ["sig\n1\n0\n1", "PT\n0.2\n0.3\n0.9", "p.tukey\n0.2\n0.3\n0.9"])
def test_a_column_that_only_sounds_like_p_values_is_not_taken_for_them(table_of, column):
    with pytest.raises(InputError, match="no column of P-values"):
        read_p_values(table_of("\n".join(f"x,{cell}" for cell in column.split())))


def test_one_of_several_groups_of_columns_can_be_named(samples):
    with pytest.raises(InputError, match="'Cohort one P-value' and 'Meta-analysis P-value'"):
        read(samples / "two_row_header.csv")
    for name in ("Meta-analysis P-value", "5"):
        tests = read(samples / "two_row_header.csv", chosen={"p": name})
        assert np.exp(tests.log_p) == pytest.approx([1e-9, 2e-8, 0.4])
        assert list(tests.effect) == [0.05, -0.04, 0.01]


@pytest.mark.parametrize(
    ("name", "p", "effect"),
    [
        ("geo2r_GSE116280.top.table.tsv", "P.Value", "logFC"),
        ("gemma_EUR.assoc.txt", "p_wald", "beta"),
        ("cuffdiff_gene_exp.diff", "p_value", "log2(fold_change)"),
        ("cleansumstats_1.gz", "P", "EFFECT_A1"),
    ],
)
def test_a_real_file_gives_what_pandas_finds_under_the_right_names(public_data, name, p, effect):
    path = public_data / "formats" / name
    tests, frame = read(path), pd.read_csv(path, sep=r"\s+" if name.endswith("gz") else "\t")
    used = (frame.get("status", "OK") == "OK") & frame[p].notna()
    assert list(tests.left_out.isna()) == list(used)
    np.testing.assert_allclose(np.exp(tests.log_p[used]), frame[p][used])
    np.testing.assert_array_equal(np.nan_to_num(tests.direction), np.sign(frame[effect]))


def test_a_real_gwas_vcf_and_a_real_supplement(public_data):
    tests = read(public_data / "formats" / "gwas_vcf_ALS.vcf")
    assert (tests.effect[0], tests.se[0], tests.effect_allele[0]) == (0.0312, 0.0393, "A")
    path = public_data / "formats" / "howard2019_table_s1.xlsx"
    tests = read(path, chosen={"p": "Meta-analysis P-value"})
    first = (np.exp(tests.log_p[0]), tests.effect[0], tests.se[0])
    assert first == pytest.approx((1.356e-12, -0.025, 0.0035))
    assert (tests.ids[0], tests.left_out.isna().sum()) == ("rs301799", 102)


@pytest.mark.parametrize("name", ["pgc_mdd3_cojo.txt", "magma.genes.out", "seurat_DEG_c1_c4.csv"])
def test_a_real_list_of_hits_asks_for_its_total(public_data, name):
    with pytest.raises(InputError, match=r"looks filtered.*total_tests"):
        computed("fdr", files={"data": public_data / "formats" / name})
