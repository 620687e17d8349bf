"""What other programs write under options that change their columns or rows."""

import math

import mpmath
import numpy as np
import pytest
from statsmodels.iolib.summary2 import summary_params
from statsmodels.regression.linear_model import OLS

from posterity.errors import InputError
from posterity.scans import read_p_values

PLINK_1 = "CHR SNP BP A1 TEST NMISS OR STAT P\n"
REGENIE = "CHROM GENPOS ID ALLELE0 ALLELE1 N TEST BETA SE CHISQ LOG10P\n"
SHRUNKEN = """,baseMean,log2FoldChange,lfcSE,pvalue,padj
g1,90,0.4,0.1,0.001,0.002
g2,12,-0.1,0.2,0.4,0.4
"""


def test_bolt_on_imputed_variants_gives_its_mixture_test(table_of):
    header = "SNP CHR BP GENPOS ALLELE1 ALLELE0 A1FREQ INFO BETA SE P_BOLT_LMM_INF P_BOLT_LMM\n"
    tests = read_p_values(table_of(header + "rs1 1 500 0.0 C A 0.3 0.9 0.05 0.01 5.7E-07 2.0E-08"))
    assert math.exp(tests.log_p[0]) == pytest.approx(2e-8)
    assert (tests.effect_allele[0], tests.other_allele[0], tests.position[0]) == ("C", "A", 500)


def test_the_n_of_plinks_meta_analysis_is_not_a_sample_size(table_of):
    table = table_of("CHR BP SNP A1 A2 N P P(R) OR OR(R) Q I\n1 9 rs1 A G 2 0.01 0.2 0.9 0.8 0.1 9")
    tests = read_p_values(table)
    assert (tests.n, math.exp(tests.log_p[0])) == (None, pytest.approx(0.01))


@pytest.mark.parametrize("groups", ["F_A F_U", "C_A C_U"])
def test_a_0_in_plinks_allelic_test_comes_from_its_chi_square(table_of, groups):
    table = table_of(f"CHR SNP BP A1 {groups} A2 CHISQ P OR\n1 rs1 9 A 0.26 0.67 G 3442 0 0.17")
    expected = mpmath.log(mpmath.erfc(mpmath.sqrt(3442 / 2)))
    assert read_p_values(table).log_p[0] == pytest.approx(float(expected))


def test_a_joint_tests_chi_square_is_not_taken_for_z(table_of):
    table = table_of(PLINK_1 + "1 rs1 9 A ADD 9000 0.16 -47.1 0\n1 rs1 9 A GENO_2DF 9000 NA 2279 0")
    assert list(read_p_values(table, test="GENO_2DF").is_bound) == [False, True]


def test_plink_2_may_name_the_other_allele_ax(table_of):
    table = table_of("#CHROM POS ID A1 AX TEST OBS_CT OR P\n1 9 rs1 A G ADD 900 0.9 0.2")
    assert read_p_values(table).other_allele[0] == "G"


@pytest.mark.parametrize(
    ("header", "row", "terms"),
    [
        ("CHR SNP TEST AFF UNAFF P\n", "1 rs1 {} 2/7 6/3 0.1\n", "GENO TREND ALLELIC DOM REC"),
        (PLINK_1, "1 rs1 9 A {} 900 1.1 1.6 0.1\n", "HOM HET GENO_2DF"),
        (REGENIE, "1 9 gene ref mask 900 {} NA NA 2.7 1\n", "ADD-SKAT ADD-ACATO"),
    ],
)
def test_one_of_several_tests_of_a_variant_must_be_named(table_of, header, row, terms):
    table = table_of(header + "".join(map(row.format, terms.split())))
    with pytest.raises(InputError, match=r"several tests of each variant.*option test"):
        read_p_values(table)
    assert np.flatnonzero(read_p_values(table, test=terms.split()[1]).left_out.isna()) == [1]


def test_regenies_interaction_scan_gives_its_marginal_test(table_of):
    terms = ["ADD-CONDTL", "ADD-INT_SNP", "ADD-INT_SNPxAGE", "ADD-INT_2DF"]
    table = table_of(REGENIE + "".join(f"1 9 rs1 A G 900 {term} 1 1 1 0.5\n" for term in terms))
    assert list(read_p_values(table).left_out.isna()) == [True, False, False, False]


def test_a_column_that_says_how_each_row_was_tested_leaves_none_out(table_of):
    assert read_p_values(table_of("id,test,p\na,Welch,0.1\nb,trend,0.2\n")).left_out.isna().all()


def test_an_odds_ratio_stands_in_for_an_empty_beta(table_of):
    tests = read_p_values(table_of("p_value,beta,odds_ratio\n0.01,NA,0.5\n0.01,0.2,NA\n"))
    assert tests.effect == pytest.approx([math.log(0.5), 0.2])
    assert list(tests.direction) == [-1, 1]


def test_an_odds_ratios_interval_that_happens_to_hold_the_beta_is_not_its_own(table_of):
    rows = "0.07,1.1,3,0.9,10\n0.03,1.1,3,0.12,2.08\n"
    se = read_p_values(table_of("p,beta,OR,L95,U95\n" + rows)).se
    assert se == pytest.approx([math.log(10 / 0.9) / 3.92, 0.5], rel=1e-4)


def test_deseq2s_shrunken_estimates_give_no_p_value(table_of):
    with pytest.raises(InputError, match="no column of P-values"):
        read_p_values(table_of(",baseMean,log2FoldChange,lfcSE,svalue\ng1,90,0.4,0.1,0.001\n"))


def test_deseq2s_shrunken_estimates_give_only_their_signs(table_of):
    tests = read_p_values(table_of(SHRUNKEN))
    assert (tests.effect, tests.se, list(tests.direction)) == (None, None, [1, -1])
    assert np.exp(tests.log_p) == pytest.approx([0.001, 0.4])
    assert [warning for warning in tests.warnings if "already been shrunk" in warning]


def test_deseq2s_estimates_can_be_named_where_only_stat_was_deleted(table_of):
    tests = read_p_values(table_of(SHRUNKEN), chosen={"effect": "log2FoldChange", "se": "lfcSE"})
    assert (list(tests.effect), list(tests.se), tests.warnings) == ([0.4, -0.1], [0.1, 0.2], [])


def test_a_column_of_signs_sets_the_estimate_aside_and_must_hold_numbers(table_of):
    table = table_of("p,beta,mean,arrow\n0.01,0.3,-2,up\n0.02,0.4,0,down\n")
    tests = read_p_values(table, chosen={"sign": "mean"})
    assert (tests.effect, tests.warnings) == (None, [])
    assert tests.direction == pytest.approx([-1, np.nan], nan_ok=True)
    with pytest.raises(InputError, match=r"'arrow' on line 2.*'up'"):
        read_p_values(table, chosen={"sign": "arrow"})


def test_statsmodels_t_tests_are_not_taken_for_z_tests(table_of):
    fit = OLS([1.0, 2.5, 2.0, 4.5, 4.0], np.vander(np.arange(5), 2)).fit()
    tests = read_p_values(table_of(summary_params(fit).to_csv()))
    assert np.exp(tests.log_p) == pytest.approx(fit.pvalues)


def test_rs_row_names_before_tabs_and_a_heading_with_a_space(table_of):
    rows = "".join(f"x{n}\t0.{n}\t0.2\t0.{7 - n}\n" for n in range(1, 5))
    tests = read_p_values(table_of('"Estimate"\t"Std. Error"\t"Pr(>|t|)"\n' + rows))
    assert (tests.ids[0], tests.effect[0], tests.se[0]) == ("x1", 0.1, 0.2)


def test_a_space_that_may_stand_for_a_tab_in_the_header_is_not_guessed_at(table_of):
    with pytest.raises(InputError, match="'A1 A2' could be two"):
        table_of("SNP\tP\tMAF\tA1 A2\n" + "rs1\t0.001\t0.31\tA\tG\n" * 4)


def test_an_expression_tables_column_called_test_names_no_terms(table_of):
    table = table_of("id,logCPM,PValue,test\na,5,0.01,liver\na,5,0.2,lung\n")
    assert read_p_values(table).left_out.isna().all()


def test_limmas_t_from_a_threshold_gives_no_se(table_of):
    # An estimate of 2 with an SE of 0.25 is 4 of them beyond a threshold of 1.
    table = table_of("ID,logFC,AveExpr,t,P.Value,adj.P.Val\na,2,5,4,0.001,0.01\n")
    assert read_p_values(table).se is None
    assert read_p_values(table, chosen={"t": "t"}).se == 0.5
