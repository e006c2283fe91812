// Package functions holds the functions of the Terragrunt language that touch
// no file, program, variable or network: Terraform 0.15's, and Terragrunt's own.
package functions

import (
	"crypto/sha256"
	"crypto/sha512"
	"errors"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/hashicorp/go-cty-funcs/cidr"
	"github.com/hashicorp/go-cty-funcs/crypto"
	"github.com/hashicorp/go-cty-funcs/encoding"
	"github.com/hashicorp/go-cty-funcs/uuid"
	"github.com/hashicorp/hcl/v2/ext/tryfunc"
	yaml "github.com/zclconf/go-cty-yaml"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

// Pure returns the functions by name.
func Pure() map[string]function.Function {
	return map[string]function.Function{
		"abs":              stdlib.AbsoluteFunc,
		"alltrue":          quantifier(false),
		"anytrue":          quantifier(true),
		"base64decode":     base64DecodeFunc,
		"base64encode":     encoding.Base64EncodeFunc,
		"base64gzip":       transform(base64Gzip),
		"base64sha256":     base64Hash(sha256.New),
		"base64sha512":     base64Hash(sha512.New),
		"basename":         transform(filepath.Base),
		"bcrypt":           crypto.BcryptFunc,
		"can":              tryfunc.CanFunc,
		"ceil":             stdlib.CeilFunc,
		"chomp":            stdlib.ChompFunc,
		"chunklist":        stdlib.ChunklistFunc,
		"cidrhost":         cidr.HostFunc,
		"cidrnetmask":      cidr.NetmaskFunc,
		"cidrsubnet":       cidrSubnetFunc,
		"cidrsubnets":      cidr.SubnetsFunc,
		"coalesce":         coalesceFunc,
		"coalescelist":     stdlib.CoalesceListFunc,
		"compact":          stdlib.CompactFunc,
		"concat":           stdlib.ConcatFunc,
		"contains":         stdlib.ContainsFunc,
		"csvdecode":        stdlib.CSVDecodeFunc,
		"defaults":         failing("it belongs to an experiment of Terraform 0.15 that Terragrunt never enables: use merge, try or coalesce"),
		"dirname":          transform(filepath.Dir),
		"distinct":         distinctFunc,
		"element":          stdlib.ElementFunc,
		"flatten":          stdlib.FlattenFunc,
		"floor":            stdlib.FloorFunc,
		"format":           stdlib.FormatFunc,
		"formatdate":       stdlib.FormatDateFunc,
		"formatlist":       stdlib.FormatListFunc,
		"indent":           stdlib.IndentFunc,
		"index":            indexFunc,
		"join":             stdlib.JoinFunc,
		"jsondecode":       jsonDecode,
		"jsonencode":       stdlib.JSONEncodeFunc,
		"keys":             stdlib.KeysFunc,
		"length":           lengthFunc,
		"list":             removed("tolist([...])"),
		"log":              stdlib.LogFunc,
		"lookup":           lookupFunc,
		"lower":            stdlib.LowerFunc,
		"map":              removed("tomap({...})"),
		"matchkeys":        matchKeysFunc,
		"max":              stdlib.MaxFunc,
		"md5":              crypto.Md5Func,
		"merge":            stdlib.MergeFunc,
		"min":              stdlib.MinFunc,
		"nonsensitive":     identityFunc,
		"one":              oneFunc,
		"parseint":         stdlib.ParseIntFunc,
		"pow":              stdlib.PowFunc,
		"range":            stdlib.RangeFunc,
		"regex":            stdlib.RegexFunc,
		"regexall":         stdlib.RegexAllFunc,
		"replace":          replaceFunc,
		"reverse":          stdlib.ReverseListFunc,
		"rsadecrypt":       crypto.RsaDecryptFunc,
		"setintersection":  stdlib.SetIntersectionFunc,
		"setproduct":       stdlib.SetProductFunc,
		"setsubtract":      stdlib.SetSubtractFunc,
		"setunion":         stdlib.SetUnionFunc,
		"sha1":             crypto.Sha1Func,
		"sha256":           crypto.Sha256Func,
		"sha512":           crypto.Sha512Func,
		"signum":           stdlib.SignumFunc,
		"slice":            stdlib.SliceFunc,
		"sort":             stdlib.SortFunc,
		"split":            stdlib.SplitFunc,
		"strrev":           stdlib.ReverseFunc,
		"substr":           stdlib.SubstrFunc,
		"sum":              sumFunc,
		"textdecodebase64": textDecodeFunc,
		"textencodebase64": textEncodeFunc,
		"timeadd":          stdlib.TimeAddFunc,
		"timestamp":        nullary(cty.String, func() cty.Value { return cty.StringVal(time.Now().UTC().Format(time.RFC3339)) }),
		"title":            stdlib.TitleFunc,
		"tobool":           stdlib.MakeToFunc(cty.Bool),
		"tolist":           stdlib.MakeToFunc(cty.List(anyType)),
		"tomap":            stdlib.MakeToFunc(cty.Map(anyType)),
		"tonumber":         stdlib.MakeToFunc(cty.Number),
		"toset":            stdlib.MakeToFunc(cty.Set(anyType)),
		"tostring":         toStringFunc,
		"transpose":        transposeFunc,
		"trim":             stdlib.TrimFunc,
		"trimprefix":       stdlib.TrimPrefixFunc,
		"trimspace":        stdlib.TrimSpaceFunc,
		"trimsuffix":       stdlib.TrimSuffixFunc,
		"try":              tryfunc.TryFunc,
		"upper":            stdlib.UpperFunc,
		"urlencode":        encoding.URLEncodeFunc,
		"uuid":             uuid.V4Func,
		"uuidv5":           uuid.V5Func,
		"values":           stdlib.ValuesFunc,
		"yamldecode":       yaml.YAMLDecodeFunc,
		"yamlencode":       yaml.YAMLEncodeFunc,
		"zipmap":           stdlib.ZipmapFunc,

		"constraint_check": constraintCheckFunc,
		"endswith":         predicate(strings.HasSuffix),
		"startswith":       predicate(strings.HasPrefix),
		"strcontains":      predicate(strings.Contains),
		"timecmp":          timeCmpFunc,

		"get_platform":                   constant(cty.StringVal(runtime.GOOS)),
		"get_terragrunt_source_cli_flag": constant(cty.StringVal("")),
		"get_default_retryable_errors":   constant(stringList(retryableErrors...)),

		"get_terraform_commands_that_need_input":       constant(stringList("apply", "import", "init", "plan", "refresh")),
		"get_terraform_commands_that_need_locking":     constant(stringList("apply", "destroy", "import", "plan", "refresh", "taint", "untaint")),
		"get_terraform_commands_that_need_parallelism": constant(stringList("apply", "plan", "destroy")),
		"get_terraform_commands_that_need_vars":        constant(stringList("apply", "console", "destroy", "import", "plan", "push", "refresh")),
	}
}

var anyType = cty.DynamicPseudoType

// define makes a function whose parameters and result have fixed types.
func define(result cty.Type, impl func(args []cty.Value) (cty.Value, error), params ...cty.Type) function.Function {
	spec := &function.Spec{
		Type: function.StaticReturnType(result),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) { return impl(args) },
	}
	for _, typ := range params {
		spec.Params = append(spec.Params, function.Parameter{Name: "value", Type: typ})
	}
	return function.New(spec)
}

// whollyKnown is define for an impl that looks at every element of its arguments.
func whollyKnown(result cty.Type, impl func(args []cty.Value) (cty.Value, error), params ...cty.Type) function.Function {
	return define(result, func(args []cty.Value) (cty.Value, error) {
		if !cty.TupleVal(args).IsWhollyKnown() {
			return cty.UnknownVal(result), nil
		}
		return impl(args)
	}, params...)
}

func nullary(result cty.Type, impl func() cty.Value) function.Function {
	return define(result, func([]cty.Value) (cty.Value, error) { return impl(), nil })
}

func constant(v cty.Value) function.Function {
	return nullary(v.Type(), func() cty.Value { return v })
}

func removed(replacement string) function.Function {
	return failing("the function was removed from the language: write " + replacement)
}

func failing(why string) function.Function {
	return function.New(&function.Spec{
		VarParam: &function.Parameter{Name: "value", Type: anyType, AllowNull: true},
		Type: func([]cty.Value) (cty.Type, error) {
			return anyType, errors.New(why)
		},
	})
}

func stringList(texts ...string) cty.Value {
	values := make([]cty.Value, len(texts))
	for i, text := range texts {
		values[i] = cty.StringVal(text)
	}
	return cty.ListVal(values)
}
