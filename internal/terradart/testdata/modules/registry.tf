terraform {
  backend "gcs" {
    bucket = "state"
    prefix = "registry"
  }
}

resource "google_artifact_registry_repository" "images" {
  repository_id = "images"
  location      = "europe"
  format        = "DOCKER"

  cleanup_policies {
    id     = "old"
    action = "DELETE"
    condition {
      tag_state  = "UNTAGGED"
      older_than = "2592000s"
    }
  }
}

resource "google_artifact_registry_repository_iam_member" "readers" {
  for_each   = toset(["group:a@example.com", "group:a.example@com"])
  repository = google_artifact_registry_repository.images.name
  role       = "roles/artifactregistry.reader"
  member     = each.key
}
