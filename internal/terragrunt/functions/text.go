package functions

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"fmt"
	"hash"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/hashicorp/go-version"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/ianaindex"
)

func transform(impl func(string) string) function.Function {
	return define(cty.String, func(args []cty.Value) (cty.Value, error) {
		return cty.StringVal(impl(args[0].AsString())), nil
	}, cty.String)
}

// jsonDecode also takes a file that was saved with a byte order mark.
var jsonDecode = define(cty.DynamicPseudoType, func(args []cty.Value) (cty.Value, error) {
	return stdlib.JSONDecode(cty.StringVal(strings.TrimPrefix(args[0].AsString(), "\ufeff")))
}, cty.String)

func binary(result cty.Type, impl func(a, b string) (cty.Value, error)) function.Function {
	return define(result, func(args []cty.Value) (cty.Value, error) {
		return impl(args[0].AsString(), args[1].AsString())
	}, cty.String, cty.String)
}

func predicate(test func(a, b string) bool) function.Function {
	return binary(cty.Bool, func(a, b string) (cty.Value, error) { return cty.BoolVal(test(a, b)), nil })
}

func base64Hash(newHash func() hash.Hash) function.Function {
	return transform(func(text string) string {
		h := newHash()
		h.Write([]byte(text))
		return base64.StdEncoding.EncodeToString(h.Sum(nil))
	})
}

var convertToString = stdlib.MakeToFunc(cty.String)

// toStringFunc gives "" for a null that has no type. In Terragrunt that call
// has an unknown result, which reaches the module as "".
var toStringFunc = function.New(&function.Spec{
	Params: convertToString.Params(),
	Type:   convertToString.ReturnTypeForValues,
	Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
		if args[0].IsNull() && args[0].Type() == anyType {
			return cty.StringVal(""), nil
		}
		return convertToString.Call(args)
	},
})

// base64DecodeFunc replaces that of go-cty-funcs, which logs the bytes that it refuses.
var base64DecodeFunc = define(cty.String, func(args []cty.Value) (cty.Value, error) {
	decoded, err := base64.StdEncoding.DecodeString(args[0].AsString())
	if err == nil && !utf8.Valid(decoded) {
		err = errors.New("the decoded bytes are not UTF-8 text")
	}
	return cty.StringVal(string(decoded)), err
}, cty.String)

func base64Gzip(text string) string {
	// Writing to memory cannot fail. The flush adds a block that Terraform's output has too.
	var compressed bytes.Buffer
	w := gzip.NewWriter(&compressed)
	_, _ = w.Write([]byte(text))
	_ = w.Flush()
	_ = w.Close()
	return base64.StdEncoding.EncodeToString(compressed.Bytes())
}

// replaceFunc takes a pattern between slashes for a regular expression.
var replaceFunc = define(cty.String, func(args []cty.Value) (cty.Value, error) {
	if pattern := args[1].AsString(); len(pattern) > 1 && pattern[0] == '/' && pattern[len(pattern)-1] == '/' {
		return stdlib.RegexReplace(args[0], cty.StringVal(pattern[1:len(pattern)-1]), args[2])
	}
	return stdlib.Replace(args[0], args[1], args[2])
}, cty.String, cty.String, cty.String)

func namedEncoding(name string) (encoding.Encoding, error) {
	found, err := ianaindex.IANA.Encoding(name)
	if err != nil || found == nil {
		return nil, function.NewArgErrorf(1, "%q is not a supported IANA encoding", name)
	}
	return found, nil
}

var textEncodeFunc = binary(cty.String, func(text, name string) (cty.Value, error) {
	target, err := namedEncoding(name)
	if err != nil {
		return cty.NilVal, err
	}
	encoded, err := target.NewEncoder().Bytes([]byte(text))
	return cty.StringVal(base64.StdEncoding.EncodeToString(encoded)), err
})

var textDecodeFunc = binary(cty.String, func(text, name string) (cty.Value, error) {
	source, err := namedEncoding(name)
	if err != nil {
		return cty.NilVal, err
	}
	encoded, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return cty.NilVal, err
	}
	decoded, err := source.NewDecoder().String(string(encoded))
	if err != nil || strings.ContainsRune(decoded, utf8.RuneError) {
		return cty.NilVal, fmt.Errorf("the bytes are not valid %s", name)
	}
	return cty.StringVal(decoded), nil
})

var timeCmpFunc = binary(cty.Number, func(a, b string) (cty.Value, error) {
	var times [2]time.Time
	for i, text := range []string{a, b} {
		var err error
		if times[i], err = time.Parse(time.RFC3339, text); err != nil {
			return cty.NilVal, function.NewArgErrorf(i, "%q is not an RFC 3339 timestamp", text)
		}
	}
	return cty.NumberIntVal(int64(times[0].Compare(times[1]))), nil
})

var constraintCheckFunc = binary(cty.Bool, func(number, constraint string) (cty.Value, error) {
	parsed, err := version.NewSemver(number)
	if err != nil {
		return cty.NilVal, err
	}
	allowed, err := version.NewConstraint(constraint)
	if err != nil {
		return cty.NilVal, err
	}
	return cty.BoolVal(allowed.Check(parsed)), nil
})
