resource "google_compute_health_check" "http" {
  name = "http"

  http_health_check {
    port               = 8080
    port_specification = "USE_FIXED_PORT"
  }
}

resource "google_compute_backend_service" "app" {
  name          = "app"
  protocol      = "HTTP"
  health_checks = [google_compute_health_check.http.id]

  backend {
    group           = "zones/europe-west1-b/instanceGroups/app"
    balancing_mode  = "UTILIZATION"
    capacity_scaler = 1
    max_utilization = 0.8
  }
}

resource "google_compute_url_map" "app" {
  name            = "app"
  default_service = google_compute_backend_service.app.id

  host_rule {
    hosts        = ["example.com"]
    path_matcher = "all"
  }

  path_matcher {
    name            = "all"
    default_service = google_compute_backend_service.app.id

    path_rule {
      paths   = ["/v1/*"]
      service = google_compute_backend_service.app.id

      route_action {
        url_rewrite {
          path_prefix_rewrite = "/"
        }
      }
    }
  }
}
