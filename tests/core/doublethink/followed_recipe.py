"""Write followed.json: what R's survival and glm make of the tables in followed.py.

python -m tests.core.doublethink.followed_recipe    # with Rscript on the PATH
"""

import json
import subprocess
import tempfile
from pathlib import Path

from tests.core.doublethink.followed import CASES, COLUMNS

_PROGRAM = """
library(survival)
table <- read.csv("{file}")
table$family <- seq_len(nrow(table)) %/% 3
tight <- coxph.control(eps = 1e-11, toler.chol = 1e-13, iter.max = 100)
fit <- function(held, ...) {{
    formula <- as.formula(paste("{left} ~", paste(c("{fixed}", held), collapse = "+")))
    {fitter}
}}
show <- function(values) cat(sprintf("%.12g", values), "\n")
columns <- c({columns})
show(sapply(0:(2^length(columns) - 1), function(number) {{
    model <- fit(columns[bitwAnd(number, 2^(seq_along(columns) - 1)) > 0])
    if (is.null(model$loglik)) logLik(model) else tail(model$loglik, 1)
}}))
both <- fit(c("a", "flag"))
show(coef(both)[c("a", "flag")])
show(sqrt(diag(vcov(both))[c("a", "flag")]))
if ({is_cox}) {{
    show(cox.zph(both)$table[c("a", "flag"), "chisq"])
    show(sqrt(diag(vcov(fit(c("a", "flag", "cluster(family)")))))[c("a", "flag")])
}}
"""
_ANSWERS = ("log_likelihoods", "coefficients", "errors", "proportional_hazards", "cluster_errors")


def in_r(table, options):
    forced = options.get("force", [])
    fixed = ["1", *forced, *(f"strata({name})" for name in options.get("strata", []))]
    left, fitter = "y", 'clogit(formula, table, method = "exact", control = tight)'
    if "time" in options:
        left = "Surv(start, end, y)" if "entry" in options else "Surv(end, y)"
        fitter = 'coxph(formula, table, ties = "efron", control = tight, model = TRUE)'
    elif "exposure" in options:
        fixed.append("offset(log(years))")
        fitter = "glm(formula, poisson, table, control = glm.control(1e-13))"
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(file := Path(folder, "table.csv"), index=False)
        program = _PROGRAM.format(
            file=file,
            left=left,
            fixed="+".join(fixed),
            fitter=fitter,
            columns=", ".join(f'"{name}"' for name in COLUMNS if name not in forced),
            is_cox=str("time" in options).upper(),
        )
        printed = subprocess.check_output(["Rscript", "-"], input=program, text=True)
    rows = [[float(word) for word in line.split()] for line in printed.splitlines()]
    return dict(zip(_ANSWERS, rows, strict=False))


if __name__ == "__main__":
    lines = (f"{json.dumps(name)}: {json.dumps(in_r(*case))}" for name, case in CASES.items())
    Path(__file__).with_name("followed.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
