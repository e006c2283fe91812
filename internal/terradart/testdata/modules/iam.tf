resource "google_project_service" "api" {
  for_each           = toset(["run.googleapis.com", "iam.googleapis.com"])
  service            = each.value
  disable_on_destroy = false
}

resource "google_service_account" "worker" {
  count      = 2
  account_id = "worker-${count.index + 1}"
  disabled   = count.index == 1
  depends_on = [google_project_service.api["iam.googleapis.com"]]
}

resource "google_project_iam_member" "logs" {
  count   = 2
  project = "orders-prod"
  role    = google_project_iam_custom_role.class.id
  member  = "serviceAccount:${google_service_account.worker[count.index].email}"
}

resource "google_project_iam_custom_role" "class" {
  role_id     = "logWriter"
  title       = "Writes logs"
  description = join(", ", google_service_account.worker[*].account_id)
  permissions = ["logging.logEntries.create"]
  stage       = "GA"
}
