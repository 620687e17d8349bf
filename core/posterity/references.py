"""The methods' sources, under the names by which a methods paragraph cites them."""

from collections.abc import Sequence
from typing import NamedTuple


class Paragraph(NamedTuple):
    """Sentences for a methods section, and the names in `REFERENCES` that they cite."""

    text: str
    cites: Sequence[str] = ()


REFERENCES = {
    "Alea Deum 2013": "Alea Deum (2013). Blog posts on the science-wise false discovery rate.",
    "Arning et al. 2026": "Arning N, Fryer HR, Wilson DJ (2026). Identifying direct risk factors "
    "in UK Biobank via simultaneous Bayesian-frequentist model-averaged hypothesis testing using "
    "Doublethink. PNAS. doi:10.1073/pnas.2514138122.",
    "Belloni et al. 2014": "Belloni A, Chernozhukov V, Hansen C (2014). Inference on treatment "
    "effects after selection among high-dimensional controls. Review of Economic Studies 81, "
    "608–650.",
    "Benjamini and Hochberg 1995": "Benjamini Y, Hochberg Y (1995). Controlling the false "
    "discovery rate: a practical and powerful approach to multiple testing. Journal of the Royal "
    "Statistical Society B 57, 289–300.",
    "Brzyski et al. 2017": "Brzyski D, Peterson CB, Sobczyk P, Candès EJ, Bogdan M, Sabatti C "
    "(2017). Controlling the rate of GWAS false discoveries. Genetics 205, 61–75.",
    "Cumming 2008": "Cumming G (2008). Replication and p intervals: p values predict the future "
    "only vaguely, but confidence intervals do much better. Perspectives on Psychological Science "
    "3, 286–300.",
    "Fryer et al. 2023": "Fryer HR, Arning N, Wilson DJ (2023). Doublethink: simultaneous "
    "Bayesian-frequentist model-averaged hypothesis testing. arXiv:2312.17566.",
    "Gneiting and Raftery 2007": "Gneiting T, Raftery AE (2007). Strictly proper scoring rules, "
    "prediction, and estimation. Journal of the American Statistical Association 102, 359–378.",
    "Grambsch and Therneau 1994": "Grambsch PM, Therneau TM (1994). Proportional hazards tests and "
    "diagnostics based on weighted residuals. Biometrika 81, 515–526.",
    "Jager and Leek 2014": "Jager LR, Leek JT (2014). An estimate of the science-wise false "
    "discovery rate and application to the top medical literature. Biostatistics 15, 1–12.",
    "Llewelyn 2019": "Llewelyn H (2019). Replacing P-values with frequentist posterior "
    "probabilities of replication—when possible parameter values must have uniform marginal prior "
    "probabilities. PLoS ONE. doi:10.1371/journal.pone.0212302.",
    "Smyth 2004": "Smyth GK (2004). Linear models and empirical Bayes methods for assessing "
    "differential expression in microarray experiments. Statistical Applications in Genetics and "
    "Molecular Biology 3, Article 3.",
    "Stephens 2017": "Stephens M (2017). False discovery rates: a new deal. Biostatistics 18, "
    "275–294.",
    "Storey 2002": "Storey JD (2002). A direct approach to false discovery rates. Journal of the "
    "Royal Statistical Society B 64, 479–498.",
    "Storey and Tibshirani 2003": "Storey JD, Tibshirani R (2003). Statistical significance for "
    "genomewide studies. PNAS 100, 9440–9445.",
    "Vsevolozhskaya et al. 2017": "Vsevolozhskaya O, Ruiz G, Zaykin D (2017). Bayesian prediction "
    "intervals for assessing P-value variability in prospective replication studies. "
    "Translational Psychiatry 7, 1271. doi:10.1038/s41398-017-0024-3.",
    "WTCCC 2007": "Wellcome Trust Case Control Consortium (2007). Genome-wide association study "
    "of 14,000 cases of seven common diseases and 3,000 shared controls. Nature 447, 661–678.",
}
