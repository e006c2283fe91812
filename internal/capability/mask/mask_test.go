package mask

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
)

func setOf(secrets ...string) *Masker {
	set := &Masker{}
	for _, secret := range secrets {
		set.ConcealFrom("", secret)
	}
	return set
}

func TestAMaskReplacesTheSecretAndNoMore(t *testing.T) {
	const awkward = "a<b\"c\\${d}\x01é"
	for name, c := range map[string]struct{ secret, text, want string }{
		"inside a word":               {"eu-west-1", "arn:aws:s3:eu-west-1:*", "arn:aws:s3:#:*"},
		"too short":                   {"short", "a short text", "a short text"},
		"only a prefix":               {"abcdefghijklmnop", "abcdefghijklmno", "abcdefghijklmno"},
		"overlapping itself":          {"abcabc", "<abcabcabc>", "<#>"},
		"after zero bytes":            {"abcdefg", "\x00\x00abcdefg", "\x00\x00#"},
		"not UTF-8":                   {"\xff\xfeabcd", `"\xff\xfeabcd"`, `"#"`},
		"JSON":                        {awkward, `"a<b\"c\\${d}\u0001é"`, `"#"`},
		"JSON with HTML escaped":      {awkward, `"a\u003cb\"c\\${d}\u0001é"`, `"#"`},
		"JSON in JSON":                {awkward, `"{\"k\":\"a\\u003cb\\\"c\\\\${d}\\u0001é\"}"`, `"{\"k\":\"#\"}"`},
		"Go":                          {awkward, `"a<b\"c\\${d}\x01é"`, `"#"`},
		"HCL":                         {awkward, `"a<b\"c\\$${d}\u0001é"`, `"#"`},
		"an HCL directive":            {"pass%{word", `"pass%%{word"`, `"#"`},
		"normalized by HCL":           {"cafe\u0301-key", "café-key!", "#!"},
		"line by line":                {"line one\r\n  line two\r\n", "  + line one\n  +   line two\n", "  + #\n  +   #\n"},
		"chomped and quoted":          {"pass\"word\n", `"pass\"word"`, `"#"`},
		"a document's credentials":    {`{"project":"my-project","api_keys":["key-one"]}`, `my-project = "key-one"`, `my-project = "#"`},
		"folded":                      {"open the door", "got open the\ndoor here\n", "got # here\n"},
		"folded at a wide gap":        {"a  b   cdef", "x   y a  b\ncdef   z", "x   y #   z"},
		"folded and quoted":           {`say "open" now`, "got \"say \\\"open\\\"\nnow\".", `got "#".`},
		"folded beside a gutter":      {"open the door", "│ got open\n│ the door\n│ next", "│ got #\n│ next"},
		"folded in colour":            {"open the door", "open the\n\x1b[31m│\x1b[0m \x1b[0mdoor.", "#."},
		"other words over lines":      {"open the door", "open the\nwindow", "open the\nwindow"},
		"other spacing on one line":   {"open the door", "open  the door\n", "open  the door\n"},
		"a word is not broken in two": {"password", "pass\nword", "pass\nword"},
	} {
		if got := setOf(c.secret).Mask(c.text); got != strings.ReplaceAll(c.want, "#", Placeholder) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestTheFirstNamedOriginStays(t *testing.T) {
	set := setOf("plain-secret", "named \"later\"")
	set.ConcealFrom("a file", "named \"later\"")
	set.ConcealFrom("a variable", "named \"later\"")
	set.ConcealFrom("", "named \"later\"")
	got := set.Find("plain-secret, named\n\"later\", named \\\"later\\\", plain-secret")
	want := []Secret{{`named "later"`, "a file"}, {`named \"later\"`, "a file"}, {"plain-secret", ""}}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// naiveMask tries every secret at every position.
func naiveMask(secrets []string, text string) (string, []Secret) {
	hidden := make([]bool, len(text))
	found := map[string]bool{}
	for _, secret := range secrets {
		for start := range len(text) {
			if len(secret) >= MinLength && strings.HasPrefix(text[start:], secret) {
				found[secret] = true
				copy(hidden[start:], slices.Repeat([]bool{true}, len(secret)))
			}
		}
	}
	var masked strings.Builder
	for i := range len(text) {
		if !hidden[i] {
			masked.WriteByte(text[i])
		} else if i == 0 || !hidden[i-1] {
			masked.WriteString(Placeholder)
		}
	}
	var matches []Secret
	for _, secret := range slices.Sorted(maps.Keys(found)) {
		matches = append(matches, Secret{Value: secret})
	}
	return masked.String(), matches
}

func randomText(random *rand.Rand, alphabet string, length int) string {
	text := make([]byte, length)
	for i := range text {
		text[i] = alphabet[random.IntN(len(alphabet))]
	}
	return string(text)
}

func TestASetAgreesWithANaiveMasker(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		// Small alphabets make secrets overlap, repeat and share prefixes.
		alphabet := []string{"a", "ab", "aaaab", "abcdefgh"}[seed%4]
		text := randomText(random, alphabet, 400)
		set, secrets := &Masker{}, []string(nil)
		for range 12 {
			start := random.IntN(len(text))
			secret := text[start:min(len(text), start+random.IntN(110))] + randomText(random, alphabet, random.IntN(2))
			set.ConcealFrom("", secret)
			secrets = append(secrets, secret)
			sample := text[random.IntN(len(text)/2):]
			masked, matches := naiveMask(secrets, sample)
			if got := set.Mask(sample); got != masked {
				t.Fatalf("seed %d: %q with %q became %q, want %q", seed, sample, secrets, got, masked)
			}
			if got := set.Find(sample); !slices.Equal(got, matches) {
				t.Fatalf("seed %d: found %q in %q, want %q", seed, got, sample, matches)
			}
		}
	}
}

func TestASecretIsMaskedWhereverItIsFolded(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		gap := func() string { return strings.Repeat(" ", 1+random.IntN(3)) }
		secret := randomText(random, "abc", 6)
		printed := secret
		for range 1 + random.IntN(8) {
			space, word := gap(), randomText(random, "abc", 1+random.IntN(8))
			secret += space + word
			printed += []string{space, "\n", "\r\n", "\n│ "}[random.IntN(4)] + word
		}
		before, after := randomText(random, "xy \n\t", 30), randomText(random, "xy \n\t", 30)
		if got := setOf(secret).Mask(before + printed + after); got != before+Placeholder+after {
			t.Fatalf("seed %d: %q printed as %q gave %q", seed, secret, before+printed+after, got)
		}
	}
}

func TestASecretOfAMegabyteIsMasked(t *testing.T) {
	for _, secret := range []string{strings.Repeat("x", 1<<20), randomText(rand.New(rand.NewPCG(1, 0)), "abcdef", 1<<20)} {
		set := setOf(secret)
		if got := set.Mask("<" + secret + secret + ">"); got != "<"+Placeholder+">" {
			t.Errorf("%d bytes are left", len(got))
		}
		if almost := secret[:len(secret)-1] + "!"; set.Mask(almost) != almost {
			t.Error("a text that differs in its last byte was masked")
		}
	}
}

func TestASecretIsMaskedOnceAddReturns(t *testing.T) {
	var set Masker
	var workers sync.WaitGroup
	for worker := range 8 {
		workers.Go(func() {
			for i := range 500 {
				// Several workers add each secret.
				secret := fmt.Sprintf("secret %d of %d.", i, worker%2)
				set.ConcealFrom("", secret)
				if got := set.Mask("<" + secret + ">\n"); got != "<"+Placeholder+">\n" {
					t.Errorf("got %q", got)
				}
			}
		})
	}
	workers.Wait()
}

// BenchmarkMask learns the secrets while it masks ten attributes of each of 3,000 resources, and then masks them as one log.
func BenchmarkMask(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 0))
	secrets := make([]string, 4000)
	for i := range secrets {
		secrets[i] = "token-" + randomText(random, "abcdefghijklmnopqrstuvwxyz0123456789<& ", 26)
	}
	lines := make([]string, 30000)
	for i := range lines {
		lines[i] = fmt.Sprintf("  + attribute_%d = %q", i%10, secrets[i%len(secrets)][:6+i%27])
	}
	log := strings.Join(lines, "\n")
	for _, count := range []int{0, 1000, 4000} {
		b.Run(fmt.Sprint(count, " secrets"), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				var set Masker
				for i, line := range lines {
					if i < count {
						set.ConcealFrom("", secrets[i])
					}
					set.Mask(line)
				}
				set.Mask(log)
			}
		})
	}
}

func BenchmarkAddAMegabyte(b *testing.B) {
	secret := strings.Repeat("<", 1<<10) + randomText(rand.New(rand.NewPCG(1, 0)), "abcdefghijklmnopqrstuvwxyz\"", 1<<20)
	b.ReportAllocs()
	for b.Loop() {
		setOf(secret)
	}
}
