variable "password" {
  type      = string
  sensitive = true
  default   = "only-for-tests"
}

resource "google_sql_database_instance" "main" {
  name             = "main"
  region           = "europe-west1"
  database_version = "POSTGRES_16"
  root_password    = "root-${var.password}"

  settings {
    tier              = "db-custom-1-3840"
    availability_type = "REGIONAL"

    database_flags {
      name  = "max_connections"
      value = 200
    }

    insights_config {
      query_insights_enabled = true
    }
  }
}

resource "google_sql_database" "app" {
  name     = "app"
  instance = google_sql_database_instance.main.name
}

resource "google_sql_user" "app" {
  name     = "app"
  instance = google_sql_database_instance.main.name
  password = var.password
}

resource "google_sql_user" "legacy" {
  name     = "legacy"
  instance = google_sql_database_instance.main.name
  password = "written-out"
}
