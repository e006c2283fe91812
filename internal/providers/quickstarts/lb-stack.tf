terraform {
  required_providers {
    google = {
      source  = "hashicorp/google"
      version = "~> 7.0"
    }
  }
}

locals {
  project = "my-project"
  region  = "europe-west1"
  domain  = "www.example.com"
}

provider "google" {
  project = local.project
}

# The service exists already, and is named here.
resource "google_compute_region_network_endpoint_group" "service" {
  name                  = "web"
  region                = local.region
  network_endpoint_type = "SERVERLESS"

  cloud_run {
    service = "web"
  }
}

resource "google_compute_backend_service" "web" {
  name                  = "web"
  load_balancing_scheme = "EXTERNAL_MANAGED"

  backend {
    group = google_compute_region_network_endpoint_group.service.id
  }
}

resource "google_compute_url_map" "routes" {
  name            = "web"
  default_service = google_compute_backend_service.web.id
}

# It is issued once the domain points at the address below.
resource "google_compute_managed_ssl_certificate" "certificate" {
  name = "web"

  managed {
    domains = [local.domain]
  }
}

resource "google_compute_target_https_proxy" "proxy" {
  name             = "web"
  url_map          = google_compute_url_map.routes.id
  ssl_certificates = [google_compute_managed_ssl_certificate.certificate.id]
}

resource "google_compute_global_address" "front" {
  name = "web"
}

resource "google_compute_global_forwarding_rule" "https" {
  name                  = "web"
  load_balancing_scheme = "EXTERNAL_MANAGED"
  ip_address            = google_compute_global_address.front.id
  port_range            = "443"
  target                = google_compute_target_https_proxy.proxy.id
}

output "address" {
  description = "What the domain's A record must hold."
  value       = google_compute_global_address.front.address
}
