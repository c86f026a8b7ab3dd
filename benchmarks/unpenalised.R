# Tunes tau for MCMVR without a penalty, on every data set in a folder. For each data set and each
# variant it appends the selected tau and its coefficients to B.bin. All fits use the same folds.
suppressMessages(library(MCMVR))
setwd(commandArgs(TRUE)[1])
shape <- scan("shape.txt", quiet = TRUE)  # n, p, q and the number of data sets
input <- file("data.bin", "rb")
output <- file("B.bin", "wb")
read_matrix <- function(columns) matrix(readBin(input, "double", shape[1] * columns), shape[1])

fit_at <- function(tau, ...) {
  set.seed(1)
  MCMVR.cv(X, Y, tau, nlambda = 1, lambda.vec = 0, nfolds = 5, ...)
}

write_best <- function(fits) {
  best <- fits[[which.min(sapply(fits, function(fit) mean(fit$err.pred)))]]
  writeBin(c(best$tau.vec, best$beta), output)
}

for (replicate in seq_len(shape[4])) {
  X <- read_matrix(shape[2])
  Y <- read_matrix(shape[3])
  default <- lapply(10^(4:2), fit_at)
  write_best(default)
  write_best(lapply(10^(4:2), function(tau) fit_at(tau, tol = 1e-10 / tau)))
  write_best(c(lapply(10^(7:5), fit_at), default))
}
close(input)
close(output)
