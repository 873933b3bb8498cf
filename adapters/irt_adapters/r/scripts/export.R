# ---- The export --------------------------------------------------------------------------------------

# The model's data are a few made-up rows, so score with fscores(model, response.pattern = responses).
irtflow_model <- function(folder) {
  terms <- read_terms(folder)
  items <- with_role(terms, "item")
  mirt_model(items, with_role(terms, "group")[[1]], names = field(items, "name"))
}

main <- function(folder) {
  path <- file.path(folder, "model.rds")
  saveRDS(irtflow_model(folder), path)
  cat("Wrote", path, "\n")
}
