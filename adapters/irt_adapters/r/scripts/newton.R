# ---- Newton's method to the peak, and the standard errors there ------------------------------------

PRECISION <- 1e-6
MOST_CYCLES <- 200

# Returns the last point, with $converged and the free parameters that are off their bounds ($open).
climb <- function(case, par) {
  clip <- function(x) pmin(pmax(x, case$lower), case$upper)
  at <- function(x) evaluate(case, stats::setNames(case$constant + as.vector(case$loadings %*% x), names(par)))
  if (!any(case$moves)) return(c(at(numeric()), list(converged = TRUE, open = logical())))
  x <- clip(as.vector(Matrix::solve(
    Matrix::crossprod(case$loadings), Matrix::crossprod(case$loadings, par - case$constant)
  )))
  point <- at(x)
  curvature <- NULL
  previous <- Inf
  for (cycle in seq_len(if (is.finite(point$objective)) MOST_CYCLES else 0)) {
    if (is.null(curvature)) curvature <- information(case, point)$observed
    slope <- gradient(case, point)
    bound <- ifelse(slope < 0, case$lower, case$upper)
    open <- abs(x - bound) > 1e-5
    newton <- solve_upward(curvature[open, open, drop = FALSE], slope[open])
    step <- replace(bound - x, open, newton$step)
    distance <- max(abs(step))
    if (distance < PRECISION) return(c(point, list(converged = newton$peak, open = open)))
    stride <- min(1, 1 / distance)
    while (stride > 1e-8) {
      trial <- at(clip(x + stride * step))
      if (isTRUE(trial$objective >= point$objective - 1e-13 * abs(point$objective))) break
      stride <- stride / 2
    }
    if (stride <= 1e-8) break
    x <- clip(x + stride * step)
    point <- trial
    # The curvature is the costly part, so it is kept for as long as the steps shrink fast.
    if (stride < 1 || distance > previous / 4 || !newton$peak) curvature <- NULL
    previous <- distance
  }
  c(point, list(converged = FALSE))
}

# Away from a peak the curvature is not positive definite, and a ridge makes it so.
solve_upward <- function(curvature, slope) {
  for (ridge in c(0, 10^(-4:12))) {
    ridged <- curvature + diag(ridge * (abs(diag(curvature)) + 1), length(slope))
    root <- tryCatch(chol(ridged), error = function(error) NULL)
    if (is.null(root)) next
    return(list(step = backsolve(root, backsolve(root, slope, transpose = TRUE)), peak = ridge == 0))
  }
  stop("the objective has no finite curvature at these parameters")
}

# By the delta method, in the order of the reported parameters. NA for what was not estimated.
standard_errors <- function(case, point) {
  found <- information(case, point)
  open <- point$open
  covariance <- chol2inv(chol(found$observed[open, open, drop = FALSE]))
  if (case$settings$errors == "sandwich") covariance <- covariance %*% found$products[open, open] %*% covariance
  unlist(lapply(case$terms, function(term) {
    par <- point$par[term$at]
    slopes <- differences(case, term, function(p) reported(term, p), par, 1e-6)
    if (is.null(slopes)) return(NA * reported(term, par))
    slopes <- slopes %*% as.matrix(case$loadings[term$at[case$moves[term$at]], open, drop = FALSE])
    variance <- rowSums((slopes %*% covariance) * slopes)
    ifelse(variance > 1e-16, sqrt(abs(variance)), NA)
  }))
}
