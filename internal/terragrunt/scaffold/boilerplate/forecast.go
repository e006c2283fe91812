package boilerplate

import (
	"math"
	"reflect"
	"regexp"
	"regexp/syntax"
	"strconv"
	"strings"
)

// forecast estimates the cost, in bytes, of the calls that can cost far more than their arguments. For the others it is 0.
func forecast(name string, args []reflect.Value) float64 {
	number := func(i int) float64 { return math.Abs(toFloat(args[i].Interface())) }
	text := func(i int) string { return args[i].String() }
	length := func(i int) float64 {
		if v := reflect.ValueOf(args[i].Interface()); v.Kind() == reflect.Slice || v.Kind() == reflect.String {
			return float64(v.Len())
		}
		return 0
	}
	switch name {
	case "repeat":
		return number(0) * length(1)
	case "indent", "nindent":
		return number(0) * float64(1+strings.Count(text(1), "\n"))
	case "until":
		return number(0) * elementBytes
	case "untilStep", "slice", "numRange":
		// By the bounds alone: a step that overflows would never reach the end.
		return (number(0) + number(1) + number(2)) * elementBytes
	case "replaceAll":
		return float64(strings.Count(text(2), text(0))) * length(1)
	case "regexReplaceAll", "regexReplaceAllLiteral":
		pattern, err := regexp.Compile(text(0))
		if cost := matchCost(text(0), text(1)); err != nil || cost > maxValueBytes {
			return cost
		}
		matches := len(pattern.FindAllStringIndex(text(1), maxValueBytes/elementBytes))
		if matches == maxValueBytes/elementBytes {
			matches = len(text(1))
		}
		return float64(matches)*length(2) + float64(strings.Count(text(2), "$"))*length(1)
	case "regexMatch", "regexFind":
		return matchCost(text(0), text(1))
	case "regexFindAll", "regexSplit":
		return matchCost(text(0), text(1)) + length(1)*elementBytes
	case "split", "splitList":
		return float64(strings.Count(text(1), text(0))) * elementBytes
	case "join", "without", "trimAll":
		return length(0) * length(1)
	case "uniq":
		return length(0) * length(0)
	case "printf":
		return printfForecast(text(0), args[1])
	}
	return 0
}

// matchCost goes by the worst case, in which each instruction of the pattern meets each byte.
func matchCost(pattern, text string) float64 {
	const stepsPerByte = 64
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return 0
	}
	program, _ := syntax.Compile(parsed.Simplify()) // it has no failures
	return float64(len(program.Inst)) * float64(len(text)) / stepsPerByte
}

var (
	verbFlags = regexp.MustCompile(`%[-+# .*\[\]\d]+`)
	digits    = regexp.MustCompile(`\d+`)
)

// printfForecast counts padding, which a list gives to each element, and arguments that are printed again by index.
func printfForecast(format string, args reflect.Value) float64 {
	var all copier
	all.copy(args, 0)
	elements, widest := 1.0, 0.0
	for _, arg := range args.Seq2() {
		switch arg.Elem().Kind() {
		case reflect.Slice, reflect.Map, reflect.Struct:
			elements = float64(all.bytes / elementBytes)
		case reflect.Int, reflect.Int64, reflect.Uint8, reflect.Uint64:
			widest = max(widest, math.Abs(toFloat(arg.Interface())))
		default:
		}
	}
	var total float64
	for _, flags := range verbFlags.FindAllString(format, -1) {
		total += float64(strings.Count(flags, "[")*all.bytes) + float64(strings.Count(flags, "*"))*widest*elements
		for _, width := range digits.FindAllString(flags, -1) {
			n, _ := strconv.ParseFloat(width, 64) // too many digits give infinity
			total += n * elements
		}
	}
	return total
}
