# susieR at its quickest on a tall matrix: Rscript susie.R IN ROWS
# IN is doubles, column by column, with the outcome first. It prints the number of credible
# sets, and the CPU seconds from when the matrix was in memory.
given <- commandArgs(trailingOnly = TRUE)
n <- as.numeric(given[2])
n_variables <- file.size(given[1]) / 8 / n - 1
file <- file(given[1], "rb")
y <- readBin(file, "double", n)
x <- readBin(file, "double", n * n_variables)
dim(x) <- c(n, n_variables)
close(file)
began <- proc.time()

# susie() and compute_suff_stat() make more passes over the rows than these few.
means <- colMeans(x)
y <- y - mean(y)
fit <- susieR::susie_suff_stat(
  XtX = crossprod(x) - n * tcrossprod(means), Xty = drop(y %*% x), yty = sum(y^2), n = n, L = 20
)
cat(length(fit$sets$cs), sum((proc.time() - began)[1:2]), "\n")
