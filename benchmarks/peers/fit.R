# Times an R package. Arguments: data file, items, model, the package or "diagnostics", result file.
arguments <- commandArgs(trailingOnly = TRUE)
n_items <- as.integer(arguments[2])
model <- arguments[3]
task <- arguments[4]
package <- if (task == "diagnostics") "mirt" else task
suppressMessages(library(package, character.only = TRUE))

scores <- readBin(arguments[1], "integer", n = file.size(arguments[1]), size = 1)
X <- matrix(scores, ncol = n_items, byrow = TRUE, dimnames = list(NULL, sprintf("i%05d", seq_len(n_items))))
X[X < 0] <- NA
steps <- max(X, na.rm = TRUE)

fit_mirt <- function() {
  prior <- "\nPRIOR = (1-%1$d, a1, norm, 1.5, 2.5), (1-%1$d, g, expbeta, 5, 17)"
  syntax <- sprintf(paste0("F = 1-%1$d", if (model == "3pl") prior), n_items)
  type <- if (model %in% c("2pl", "3pl")) toupper(model) else model
  mirt(X, syntax, type, quadpts = 61, verbose = FALSE)
}
read_mirt <- function(fit) {
  intercepts <- if (steps == 1) "d" else paste0("d", seq_len(steps))
  coef(fit, simplify = TRUE)$items[, c("a1", intercepts, if (model == "3pl") "g")]
}

fit_TAM <- function() {
  control <- list(nodes = seq(-6, 6, length.out = 61), progress = FALSE)
  tam.mml.2pl(X, irtmodel = toupper(model), control = control, verbose = FALSE)
}
read_TAM <- function(fit) cbind(fit$B[, 2, 1], fit$AXsi[, -1])

fit_dexterMML <- function() fit_2pl(X, se = FALSE)
read_dexterMML <- function(fit) {
  items <- coef(fit)
  a <- items$alpha[items$item_score == 1]
  b <- matrix(items$beta, ncol = steps, byrow = TRUE)
  cbind(a, -a * b * col(b))
}

if (task == "diagnostics") {
  fit <- mirt(X, 1, toupper(model), verbose = FALSE, technical = list(NCYCLES = 10, message = FALSE, warn = FALSE))
  seconds <- system.time({
    itemfit(fit)
    personfit(fit)
    residuals(fit, type = "Q3", verbose = FALSE)
  })[["elapsed"]]
} else {
  seconds <- system.time(fit <- get(paste0("fit_", package))())[["elapsed"]]
}
parameters <- unname(get(paste0("read_", package))(fit))
jsonlite::write_json(list(seconds = seconds, parameters = parameters), arguments[5], digits = NA, auto_unbox = TRUE)
