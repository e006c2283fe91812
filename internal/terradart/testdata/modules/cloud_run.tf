variable "ingress" {
  type    = string
  default = "INGRESS_TRAFFIC_INTERNAL_ONLY"

  validation {
    condition     = startswith(var.ingress, "INGRESS_")
    error_message = "Not an ingress setting."
  }
}

resource "google_cloud_run_v2_service" "api" {
  name     = "api"
  location = "europe-west1"
  ingress  = var.ingress

  template {
    execution_environment = "EXECUTION_ENVIRONMENT_GEN2"

    containers {
      image = "example.com/api:1"
      args  = ["--home", "$${HOME}"]

      env {
        name  = "MODE"
        value = "prod"
      }
      env {
        name = "TOKEN"
        value_source {
          secret_key_ref {
            secret  = "token"
            version = "latest"
          }
        }
      }
      env {
        name = "EMPTY"
      }

      resources {
        limits = { cpu = 1, memory = "512Mi" }
      }

      startup_probe {
        grpc {
          port = 9000
        }
      }
    }

    volumes {
      name = "sql"
      cloud_sql_instance {
        instances = ["p:europe-west1:db"]
      }
    }
  }

  traffic {
    type    = "TRAFFIC_TARGET_ALLOCATION_TYPE_LATEST"
    percent = 100
  }
}

resource "google_cloud_run_v2_job" "nightly" {
  name     = "nightly"
  location = google_cloud_run_v2_service.api.location

  template {
    template {
      max_retries = 1
      containers {
        image = google_cloud_run_v2_service.api.template[0].containers[0].image
      }
    }
  }
}
