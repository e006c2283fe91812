variable "environment" {
  type = string
}

variable "vpc_id" {
  type = string
}

variable "db_endpoint" {
  type = string
}

variable "replicas" {
  type = number
}

resource "random_id" "app" {
  prefix      = "app-"
  byte_length = 4
}

resource "terraform_data" "service" {
  input = {
    name        = random_id.app.hex
    vpc_id      = var.vpc_id
    db_endpoint = var.db_endpoint
    replicas    = var.replicas
  }
}

output "url" {
  value = "https://${random_id.app.hex}.${var.environment}.internal"
}

output "vpc_id" {
  value = var.vpc_id
}

output "db_endpoint" {
  value = var.db_endpoint
}
