# Runs one peer on the data and the grid in a folder, and prints its seconds.
# It leaves its coefficients at the first tau and the last lambda in B.bin.
arguments <- as.list(setNames(commandArgs(TRUE), c("peer", "job", "folder", "penalty", "tau")))
invisible(list2env(arguments, environment()))
suppressMessages(library(peer, character.only = TRUE))
setwd(folder)
if (job == "default") {
  numbers <- function(file) as.matrix(Filter(is.numeric, read.csv(file)))
  fit <- cv.glmnet(numbers("X.csv"), numbers("Y.csv"), family = "mgaussian", nfolds = 5,
                   standardize.response = TRUE)
  quit()
}
fold <- read.csv("folds.csv")$fold
n <- length(fold)
binary <- function(file) matrix(readBin(file, "double", file.size(file) / 8), n)
X <- binary("X.bin")
Y <- binary("Y.bin")
lambda <- scan("lambda.txt", quiet = TRUE)
last <- length(lambda)

glmnet_path <- function(held) {
  x <- X[!held, ]
  path <- function(y, ...) {
    fit <- glmnet(x, y, lambda = lambda / 2, standardize = FALSE, ...)
    if (any(held)) predict(fit, X[held, ])
    if (is.list(fit$beta)) sapply(fit$beta, function(b) b[, last]) else fit$beta[, last]
  }
  if (penalty == "group") path(Y[!held, ], family = "mgaussian") else apply(Y[!held, ], 2, path)
}

centred <- function(values) scale(values, scale = FALSE)
rrpack_grid <- function(values) list(lamA = rev(values) * n / 2, nlam = length(values))

seconds <- system.time(B <- switch(
  if (job == "cv.glmnet") job else peer,
  MCMVR = {
    set.seed(1)
    fit <- MCMVR.cv(X, Y, as.numeric(strsplit(tau, ",")[[1]]), nlambda = last,
                    delta = lambda[last] / lambda[1], nfolds = if (job == "cv") 5,
                    penalty = c(lasso = "L1", nuclear = "NN")[[penalty]])
    fit$beta[seq_len(ncol(X) * ncol(Y)), last]
  },
  rrpack = cv.srrr(centred(Y), centred(X), 4, modstr = rrpack_grid(lambda), norder = order(fold)),
  glmnet = parallel::mclapply(0:5, function(k) glmnet_path(fold == k), mc.cores = 2)[[1]],
  cv.glmnet = {
    fit <- cv.glmnet(X, Y, family = "mgaussian", lambda = lambda / 2, foldid = fold,
                     standardize = FALSE)
    sapply(fit$glmnet.fit$beta, function(b) b[, last])
  }
))[["elapsed"]]

if (peer == "rrpack") B <- srrr(centred(Y), centred(X), 4, modstr = rrpack_grid(lambda[last]))$coef
if (peer == "MCMVR") {  # it draws its own folds, so mcreg takes those
  set.seed(1)
  write.csv(data.frame(fold = sample(rep(1:5, length = n))), "folds.csv", row.names = FALSE)
}
writeBin(as.numeric(B), "B.bin")
cat(seconds, "\n")
