# ---- The two levels ----------------------------------------------------------------------------------
# audit        evaluates irtflow's estimates, then climbs from them to see whether they can be improved.
# replication  climbs from the engine's own fit, or from saved.rds. Of irtflow's estimates it takes only the
#              prior of the scores, and what design.csv and priors.csv hold fixed.

CURVE_ABILITIES <- seq(-4, 4, by = 0.25)

run_case <- function(folder, out = folder) {
  set.seed(1)
  case <- read_case(folder)
  case$curves <- engine_curves(case)
  audit <- case$settings$level == "audit"
  saved <- if (case$settings$saved) engine_saved(case, read_saved(file.path(folder, "saved.rds")))
  start <- if (audit) case$irtflow else if (is.null(saved)) engine_fit(case) else saved$par
  ours <- evaluate(case, case$irtflow)
  peak <- climb(case, start)
  shown <- if (audit) ours else peak
  facts <- c(saved$facts, list(
    r_version = format(getRversion()), engine_version = format(utils::packageVersion(case$settings$engine)),
    engine_log_likelihood = engine_log_likelihood(case, shown$par), log_likelihood = shown$log_likelihood,
    log_prior = shown$log_prior, objective_of_irtflow = ours$objective, objective_of_peak = peak$objective,
    objective_of_start = if (audit) ours$objective else evaluate(case, start)$objective,
    converged = peak$converged, free_parameters = ncol(case$loadings)
  ))
  write_table(out, "r_estimates", estimates_table(case, start, peak))
  write_table(out, "r_curves", curves_table(case, shown$par))
  write_table(out, "r_scores", scores_table(case, shown$par))
  write_table(out, "r_summary", data.frame(name = names(facts), value = vapply(facts, as_text, "")))
  invisible()
}

estimates_table <- function(case, start, peak) {
  of <- function(par) lapply(case$terms, function(term) reported(term, par[term$at]))
  values <- of(peak$par)
  data.frame(
    term = rep(seq_along(values), lengths(values)), parameter = names(unlist(values)),
    start = unlist(of(start)), value = unlist(values),
    se = if (case$settings$errors != "none" && peak$converged) standard_errors(case, peak) else NA
  )
}

curves_table <- function(case, par) {
  do.call(rbind, lapply(case$items, function(item) {
    table <- case$curves(item, par[item$at], CURVE_ABILITIES)
    data.frame(term = item$term, category = c(col(table)) - 1L, theta = CURVE_ABILITIES, probability = c(table))
  }))
}

scores_table <- function(case, par) {
  scores <- matrix(NA_real_, length(case$scored_prior), 2, dimnames = list(NULL, c("theta", "se")))
  items <- lapply(holding(case$items, par), linked, case$settings$link_slope, case$settings$link_intercept)
  for (prior in case$score_priors) {
    for (rows in blocks(which(case$scored_prior == prior$term))) {
      scores[rows, ] <- engine_scores(case, items, prior, case$scored[rows, , drop = FALSE])
    }
  }
  data.frame(row = seq_len(nrow(scores)), scores)
}

# write.csv() would keep only 15 digits.
as_text <- function(x) if (is.double(x)) ifelse(is.finite(x), sprintf("%.17g", x), NA_character_) else as.character(x)

write_table <- function(folder, name, table) {
  dir.create(folder, recursive = TRUE, showWarnings = FALSE)
  words <- which(vapply(table, is.character, TRUE))
  table[] <- lapply(table, as_text)
  utils::write.csv(table, file.path(folder, paste0(name, ".csv")), quote = words, row.names = FALSE, na = "")
}

# Repeats each level into its rerun/ folder, and says how far that is from the numbers that were reported.
main <- function(folder) {
  for (level in c("audit", "replication")) {
    recorded <- file.path(folder, level)
    if (!file.exists(file.path(recorded, "settings.csv"))) next
    rerun <- file.path(recorded, "rerun")
    run_case(recorded, rerun)
    cat("\n", level, ": wrote ", rerun, "\n\n", sep = "")
    print(read_table(rerun, "r_summary"), row.names = FALSE, right = FALSE)
    cat("\nLargest difference from the reported R numbers:\n")
    for (name in c("r_estimates", "r_curves", "r_scores", "r_summary")) {
      numbers <- function(from) suppressWarnings(as.numeric(unlist(read_table(from, name, colClasses = "character"))))
      gaps <- ifelse(is.na(numbers(rerun)) == is.na(numbers(recorded)), abs(numbers(rerun) - numbers(recorded)), Inf)
      cat(sprintf("  %-12s %.1e\n", name, max(0, gaps, na.rm = TRUE)))
    }
  }
}
