variable "name" {
  type = string
}

variable "vpc_id" {
  type = string
}

variable "client_cidrs" {
  type = list(string)
}

variable "bucket_arn" {
  type = string
}

variable "bucket_actions" {
  type = list(string)
}

resource "aws_security_group" "app" {
  name   = "${var.name}-app"
  vpc_id = var.vpc_id

  ingress {
    protocol    = "tcp"
    from_port   = 443
    to_port     = 443
    cidr_blocks = var.client_cidrs
  }
}

data "aws_iam_policy_document" "trust" {
  statement {
    actions = ["sts:AssumeRole"]

    principals {
      type        = "Service"
      identifiers = ["ec2.amazonaws.com"]
    }
  }
}

resource "aws_iam_role" "app" {
  name               = "${var.name}-app"
  assume_role_policy = data.aws_iam_policy_document.trust.json
}

resource "aws_iam_role_policy" "assets" {
  name = "assets"
  role = aws_iam_role.app.name

  policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = var.bucket_actions, Resource = "${var.bucket_arn}/*" }]
  })
}

output "role_arn" {
  value = aws_iam_role.app.arn
}
