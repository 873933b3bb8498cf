# ---- The engine: ltm ---------------------------------------------------------------------------------

# ltm's models, as its help pages give them. ltm's own log-likelihood is checked against them in every case.
engine_curves <- function(case) {
  function(item, par, theta) {
    if (item$model == "dichotomous") {
      right <- par[[3]] + (par[[4]] - par[[3]]) * stats::plogis(par[[1]] * theta + par[[2]])
      return(cbind(1 - right, right))
    }
    if (item$model == "graded") {
      above <- stats::plogis(outer(par[[1]] * theta, par[-1], "+"))
      return(cbind(1, above) - cbind(above, 0))
    }
    exponent <- outer(par[[1]] * theta, seq_along(par) - 1) + rep(c(0, par[-1]), each = length(theta))
    odds <- exp(exponent - apply(exponent, 1, max))
    odds / rowSums(odds)
  }
}

# Calls one of ltm's fitting functions on the given nodes, as ltm itself offers only Gauss-Hermite points.
# With `items` it stays at their parameters; without, it fits from its own starting values.
ltm_fit <- function(case, responses, nodes, weights, items = NULL) {
  name <- case$settings$ltm_function
  scope <- new.env(parent = asNamespace("ltm"))
  scope$GHpoints <- function(...) list(x = unname(cbind(1, nodes)), w = c(weights), colnams = c("(Intercept)", "z1"))
  if (!is.null(items)) scope$EM <- function(betas, ...) betas
  for (copied in c(name, "ltm.fit")) {
    scope[[copied]] <- `environment<-`(get(copied, asNamespace("ltm")), scope)
  }
  control <- list(iter.qN = if (is.null(items)) 5000 else 0, GHk = length(nodes))
  if (name == "gpcm" && !is.null(items)) control$optimizer <- "optim"
  start <- if (!is.null(items)) ltm_start(name, items)
  # Rasch items come as one common slope: its square is the variance.
  constraint <- if (is.null(items) && case$settings$common_slope) "1PL" else "gpcm"
  colnames(responses) <- paste0("item", seq_len(ncol(responses)))
  suppressWarnings(switch(name,
    ltm = scope$ltm(responses ~ z1, start.val = start, control = control),
    gpcm = scope$gpcm(responses, constraint, start.val = start, control = control),
    scope[[name]](responses, start.val = start, control = control)
  ))
}

ltm_start <- function(name, items) {
  par <- lapply(items, function(item) if (item$model == "dichotomous") item$par[1:2] else item$par)
  lines <- function() t(vapply(par, rev, numeric(2)))
  unname(switch(name,
    rasch = c(lines()[, 1], par[[1]][1]),
    ltm = lines(),
    tpm = cbind(vapply(items, function(item) max(item$par[["g"]], 1e-12), numeric(1)), lines()),
    grm = lapply(par, function(p) c(-p[-1], p[1])),
    gpcm = lapply(par, function(p) c(-diff(c(0, p[-1])) / p[1], p[1]))
  ))
}

# Each item's model and working parameters, from the unrounded $coefficients of a fit.
ltm_items <- function(fit) {
  found <- fit$coefficients
  if (is.matrix(found)) found <- stats::setNames(split(found, row(found)), rownames(found))
  lapply(found, function(values) {
    a <- values[[length(values)]]
    rest <- unname(utils::head(values, -1))
    d <- switch(class(fit)[1],
      grm = -rest, gpcm = cumsum(if (fit$IRT.param) -a * rest else rest), utils::tail(rest, 1)
    )
    g <- if (inherits(fit, "tpm")) fit$max.guessing * stats::plogis(rest[1]) else 0
    if (length(d) == 1) return(list(model = "dichotomous", categories = 2, par = c(a1 = a, d = d, g = g, u = 1)))
    model <- if (inherits(fit, "grm")) "graded" else "gpcm"
    list(model = model, categories = length(d) + 1, par = c(a1 = a, numbered("d", d)))
  })
}

# On our scale: ltm's population is N(0, 1), and its direction is that of its first item.
ltm_estimates <- function(case, found) {
  Map(function(item, theirs) check_same_model(item, theirs$model, theirs$categories), case$items, found)
  par <- unname(lapply(found, `[[`, "par"))
  slopes <- vapply(par, `[[`, numeric(1), 1)
  unit <- case$settings$common_slope && case$moves[case$groups[[1]]$at[2]] && diff(range(slopes)) == 0
  sd <- if (unit) slopes[1] else if (sum(slopes) < 0) -1 else 1
  c(unlist(lapply(par, function(p) replace(p, 1, p[1] / sd))), mean = 0, variance = sd^2)
}

engine_fit <- function(case) {
  density <- stats::dnorm(case$nodes)
  ltm_estimates(case, ltm_items(ltm_fit(case, case$responses, case$nodes, density / sum(density))))
}

# ltm turns the scale round if the first slope is negative, so the coefficients are put back.
ltm_holding <- function(case, items, responses, nodes, weights) {
  fit <- ltm_fit(case, responses, nodes, weights, items)
  if (inherits(fit, c("ltm", "tpm"))) {
    fit$coefficients[, ncol(fit$coefficients)] <- vapply(items, function(item) item$par[[1]], numeric(1))
  }
  fit
}

engine_log_likelihood <- function(case, par) {
  group <- holding(case$groups, par)[[1]]
  weights <- shares(group, group$par, case$nodes)
  padding <- every_category(case$items)
  at <- function(responses) ltm_holding(case, holding(case$items, par), responses, case$nodes, weights)$log.Lik
  at(rbind(padding, case$responses)) - at(padding)
}

engine_scores <- function(case, items, prior, responses) {
  settings <- case$settings
  nodes <- seq(settings$score_low, settings$score_high, length.out = settings$score_points)
  fit <- ltm_holding(case, items, every_category(items), nodes, shares(prior, prior$par, nodes))
  patterns <- unname(responses) + inherits(fit, c("grm", "gpcm"))
  as.matrix(ltm::factor.scores(fit, resp.patterns = patterns, method = "EAP")$score.dat[, c("z1", "se.z1")])
}

engine_saved <- function(case, fit) {
  if (!inherits(fit, c("rasch", "ltm", "tpm", "grm", "gpcm"))) refuse_saved(fit)
  if (inherits(fit, "ltm") && ncol(fit$coefficients) != 2) refuse("The saved fit has more terms than z1.")
  found <- ltm_items(fit)
  list(
    par = ltm_estimates(case, found[saved_names(case, names(found))]),
    facts = list(
      saved_examinees = sum(fit$patterns$obs), saved_converged = fit$convergence == 0, saved_items = length(found),
      saved_grid = sprintf("%d Gauss-Hermite points", length(fit$GH$GHw)), saved_priors = ""
    )
  )
}
