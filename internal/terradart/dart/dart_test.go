package dart

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

const sample = "\ufeff" + `// A header with a ( and a '.
library;

export 'a.dart' show A, B hide B;
part 'b.dart';

const Set<String> names = <String>{'a', 'b'};

/* class Commented {} /* nested */ } */

/// First line.
///
///     class Example {
@Deprecated('no')
abstract base class Shape<T extends Object> extends Base<T> with Round implements Sized<int>, Named {
  Shape(super.id, {required this.size, Map<String, List<int>>? parts = const {}, void Function(int)? then})
    : assert(size < 3 || size > 4),
      _parts = parts ?? {} {
    print('${{'}': 1}}');
  }
  const factory Shape.get([int n = 1]) = _Shape.of;

  static const kind = 'shape';
  final int? size, get;
  String get label => size == null ? '{' : r'$\';
  bool operator >=(Shape other) { return true; }
  Future<void> draw<U>(U pen) async {}
}

enum Side { @deprecated left('L'), right('R'); const Side(this.value); final String value; }

extension type const Id._(String _) implements Object {}

extension on String { int get size => 1; }
`

func TestParseReadsDeclarations(t *testing.T) {
	for name, source := range map[string]string{"LF": sample, "CRLF": strings.ReplaceAll(sample, "\n", "\r\n")} {
		file, err := Parse(source)
		if err != nil {
			t.Fatal(err)
		}
		want := &File{
			Exports:   []Export{{URI: "a.dart", Show: []string{"A", "B"}, Hide: []string{"B"}}},
			Parts:     []string{"b.dart"},
			Constants: map[string]string{"names": "<String>{'a', 'b'}"},
			Classes: []*Class{
				{Name: "Shape", Doc: "First line.\n\n    class Example {", Abstract: true, Extends: "Base", Supertypes: []string{"Base", "Round", "Sized", "Named"}},
				{Name: "Side", Enum: true},
				{Name: "Id", Alias: true, Supertypes: []string{"Object"}},
			},
		}
		if diff := cmp.Diff(want, file, cmpopts.IgnoreUnexported(Class{})); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestMembers(t *testing.T) {
	file, err := Parse(sample)
	if err != nil {
		t.Fatal(err)
	}
	integer, text := Type{Name: "int"}, Type{Name: "String"}
	want := []Member{
		{Kind: Constructor, Initializers: "assert(size < 3 || size > 4),\n      _parts = parts ?? {}", Params: []Param{
			{Name: "id", Required: true, Super: true},
			{Name: "size", Named: true, Required: true, This: true},
			{Name: "parts", Named: true, Default: "const {}", Type: Type{"Map", []Type{text, {Name: "List", Arguments: []Type{integer}}}, true}},
			{Name: "then", Named: true, Type: Type{Name: "Function", Nullable: true}},
		}},
		{Kind: Constructor, Name: "get", Factory: true, Params: []Param{{Name: "n", Type: integer, Default: "1"}}, Body: "_Shape.of"},
		{Name: "kind", Static: true, Body: "'shape'"},
		{Name: "size", Type: Type{Name: "int", Nullable: true}},
		{Name: "get", Type: Type{Name: "int", Nullable: true}},
		{Kind: Getter, Name: "label", Type: text, Body: `size == null ? '{' : r'$\'`},
		{Kind: Method, Name: "draw", Type: Type{Name: "Future", Arguments: []Type{{Name: "void"}}}, Params: []Param{{Name: "pen", Type: Type{Name: "U"}, Required: true}}, Body: "{}"},
	}
	if diff := cmp.Diff(want, file.Classes[0].Members()); diff != "" {
		t.Error(diff)
	}
	if got := file.Classes[0].Member("get", false); got.Kind != Field {
		t.Errorf("the field that shares a constructor's name is %+v", got)
	}
	if got := file.Classes[1].Member("left", true); got.Body != "left('L')" {
		t.Errorf("the enum value is %+v", got)
	}
}

func TestScanRefuses(t *testing.T) {
	for source, want := range map[string]string{
		"a\n(b":                                "line 2: this bracket is never closed",
		"(]":                                   "line 1: ] closes nothing",
		"'a\n'":                                "line 1: this string is never closed",
		"/* /* */":                             "line 1: this comment is never closed",
		"'${a":                                 "line 1: this interpolation is never closed",
		strings.Repeat("(", MaxNesting+1):      "line 1: brackets nest deeper than 100",
		strings.Repeat("'${", MaxNesting+1):    "line 1: interpolations nest deeper than 100",
		nested("(", ")") + nested("'${", "}'"): "",
	} {
		got := ""
		if _, err := Scan(source); err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%.20q: got %q, want %q", source, got, want)
		}
	}
}

func nested(open, end string) string {
	return strings.Repeat(open, MaxNesting) + strings.Repeat(end, MaxNesting)
}

func TestStringValue(t *testing.T) {
	for source, want := range map[string]string{
		`'a' "b"`: "ab", `r'\n$x'`: `\n$x`, `'\x41\u0042\u{1F600}\$\'\n'`: "AB😀$'\n", "'''\na\n'b'''": "a\n'b",
		`'$x'`: "", `'\u{}'`: "", `x`: "",
	} {
		if got, ok := Expression(source).StringValue(); got != want || ok != (want != "") {
			t.Errorf("%s: got %q, %v", source, got, ok)
		}
	}
}

func FuzzScan(f *testing.F) {
	f.Add(sample)
	f.Add(`class A { A(this.a, [b = <int>[1]]) : c = 0x1F, super('''${"a"}''', d: 1.5e3); }`)
	f.Fuzz(func(t *testing.T, source string) {
		if got, ok := Expression(Quote(source)).StringValue(); utf8.ValidString(source) && (!ok || got != source) {
			t.Errorf("%s reads back as %q", Quote(source), got)
		}
		tokens, err := Scan(source)
		if err != nil {
			return
		}
		end := 0
		for i, token := range tokens {
			if token.offset < end || !strings.HasPrefix(source[token.offset:], token.Text) {
				t.Fatalf("token %d, %q, is not at its offset", i, token.Text)
			}
			if closer := closers[token.Text]; closer != "" && tokens.At(i+token.span) != closer {
				t.Fatalf("token %d, %q, has no partner", i, token.Text)
			}
			end = token.offset + len(token.Text)
			tokens[i : i+1].StringValue()
		}
		file, err := Parse(source)
		if err != nil {
			t.Fatal(err)
		}
		for _, class := range file.Classes {
			for _, member := range class.Members() {
				Expression(member.Body).Call()
				Expression(member.Initializers).Collection("{")
			}
		}
	})
}
