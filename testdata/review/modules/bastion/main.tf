variable "rules" {
  type = list(object({ description = string, port = number, cidr_blocks = list(string) }))
}

variable "backup_action" {
  type = string
}

resource "terraform_data" "firewall" {
  input = { ingress = var.rules }
}

resource "terraform_data" "host" {
  input = { sshd_config = file("${path.module}/sshd_config") }
}

resource "terraform_data" "role" {
  input = {
    policy = jsonencode({
      Version = "2012-10-17"
      Statement = [
        { Sid = "Logs", Effect = "Allow", Action = "logs:PutLogEvents", Resource = "arn:aws:logs:*:*:log-group:bastion" },
        { Sid = "Backups", Effect = "Allow", Action = var.backup_action, Resource = "arn:aws:s3:::shop-backups/*" },
        { Sid = "Sessions", Effect = "Allow", Action = "ssm:StartSession", Resource = "*" },
      ]
    })
  }
}
