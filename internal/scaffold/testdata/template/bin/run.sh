echo {{ .Greeting | squote }}
