spec:
  approval:
    # Examples, each tested on real plans of the aws provider.
    rules:
    # Any attribute, also one of a type that this rule has never heard of. It holds for egress too.
    - name: nothing-opens-to-the-world
      when: |
        changes.exists(c, c.attributes.exists(a, a.after in ['0.0.0.0/0', '::/0']))
      required: 2
      message: Ask the security team too.

    # The whole object, so it also holds for a rule that was open before and now admits another port.
    # What is unknown or secret is a string, so it asks whether it has a list.
    - name: only-https-is-public
      when: |
        changes.exists(c, c.type == 'aws_security_group' && has(c.after.ingress) && type(c.after.ingress) == list &&
          c.after.ingress.exists(rule, type(rule) == map && (rule.from_port != 443 || rule.to_port != 443) &&
            ['cidr_blocks', 'ipv6_cidr_blocks'].exists(field, field in rule && type(rule[field]) == list &&
              rule[field].exists(cidr, cidr in ['0.0.0.0/0', '::/0']))))
      deny: true
      message: Only port 443 may be open to the world.

    # A policy is JSON in a string.
    - name: no-new-access-to-all-of-s3
      when: |
        changes.exists(c, c.type.startsWith('aws_iam_') && c.attributes.exists(a, a.path == 'policy' &&
          a.after.contains('"s3:*"') && !a.before.contains('"s3:*"')))
      deny: true
      message: Name the actions one by one.

    - name: keep-named-resources
      when: |
        changes.exists(c, 'delete' in c.actions && has(c.before.tags) && type(c.before.tags) == map && has(c.before.tags.Name))
      required: 2
      message: Someone has named this resource, so someone may miss it.
