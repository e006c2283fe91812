resource "google_cloudfunctions2_function" "resize" {
  name     = "resize"
  location = "europe-west1"

  build_config {
    runtime     = "go124"
    entry_point = "Resize"
    source {
      storage_source {
        bucket = "sources"
        object = "resize.zip"
      }
    }
  }

  service_config {
    available_memory      = "256M"
    ingress_settings      = "ALLOW_INTERNAL_ONLY"
    environment_variables = merge({ A = "1" }, { for k in ["b"] : upper(k) => k })
  }
}

resource "google_eventarc_trigger" "uploads" {
  name     = "uploads"
  location = "europe-west1"

  matching_criteria {
    attribute = "type"
    value     = "google.cloud.storage.object.v1.finalized"
  }

  destination {
    cloud_run_service {
      service = google_cloudfunctions2_function.resize.name
    }
  }
}
