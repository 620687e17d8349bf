# R's peers of a Cox run: Rscript survival.R FOLDER coxph|glmnet
# FOLDER has the design in compressed columns, so R has nothing to parse or encode.
given <- commandArgs(trailingOnly = TRUE)
part <- function(name, type) {
  path <- file.path(given[1], name)
  readBin(path, type, file.size(path) / if (type == "double") 8 else 4)
}
y <- survival::Surv(part("days", "double"), part("events", "double"))
starts <- part("starts", "integer")
x <- new(
  getClass("dgCMatrix", where = asNamespace("Matrix")),
  i = part("rows", "integer"), p = starts, x = part("values", "double"),
  Dim = c(nrow(y), length(starts) - 1L)
)
began <- proc.time()
if (given[2] == "coxph") {
  held <- as.matrix(x[, part("real", "integer") + 1])
  found <- sprintf("one fit of %d variables", length(coef(survival::coxph(y ~ held))))
} else {
  path <- glmnet::glmnet(x, y, family = "cox", dfmax = 100)
  found <- sprintf("a path of %d fits, up to %d variables", length(path$df), max(path$df))
}
cat(sprintf("%s in %.1f CPU seconds\n", found, sum((proc.time() - began)[1:2])))
