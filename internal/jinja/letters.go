package jinja

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"github.com/slipway-project/slipway/internal/value"
)

func isASCII(s string) bool {
	for i := range len(s) {
		if s[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

// Python maps case in full, so that ß becomes SS; package strings maps one character to one.

func upper(s string) string {
	if isASCII(s) {
		return strings.ToUpper(s)
	}
	return cases.Upper(language.Und).String(s)
}

func lower(s string) string {
	if isASCII(s) {
		return strings.ToLower(s)
	}
	return cases.Lower(language.Und).String(s)
}

func titleChar(char string) string {
	if isASCII(char) {
		return strings.ToUpper(char)
	}
	return cases.Title(language.Und).String(char)
}

func capitalize(s string) string {
	first := byteOffset(s, 1)
	return titleChar(s[:first]) + lower(s[first:])
}

func isUpper(r rune) bool { return unicode.IsUpper(r) || unicode.Is(unicode.Other_Uppercase, r) }
func isLower(r rune) bool { return unicode.IsLower(r) || unicode.Is(unicode.Other_Lowercase, r) }
func isCased(r rune) bool { return isUpper(r) || isLower(r) || unicode.IsTitle(r) }

// mapRuns converts each run of characters that inRun accepts.
func mapRuns(s string, inRun func(rune) bool, convert func(string) string) string {
	var out strings.Builder
	for s != "" {
		run := strings.TrimLeftFunc(s, func(r rune) bool { return !inRun(r) })
		rest := strings.TrimLeftFunc(run, inRun)
		out.WriteString(s[:len(s)-len(run)])
		out.WriteString(convert(run[:len(run)-len(rest)]))
		s = rest
	}
	return out.String()
}

func swapCase(s string) string {
	chars := value.Chars(s)
	for i, char := range chars {
		if strings.ContainsFunc(char, isUpper) {
			chars[i] = lower(char)
		} else if strings.ContainsFunc(char, isLower) {
			chars[i] = upper(char)
		}
	}
	return strings.Join(chars, "")
}

func caseConversion(name string) func(string) string {
	switch name {
	case "upper":
		return upper
	case "lower":
		return lower
	case "casefold":
		return func(s string) string { return cases.Fold().String(s) }
	case "capitalize":
		return capitalize
	case "swapcase":
		return swapCase
	case "title":
		return func(s string) string { return mapRuns(s, isCased, capitalize) }
	}
	return nil
}

func every(s string, holds func(rune) bool) bool {
	return s != "" && strings.TrimLeftFunc(s, holds) == ""
}

// isDigit also accepts the superscript, subscript and circled digits.
func isDigit(r rune) bool {
	return unicode.IsDigit(r) || strings.ContainsRune("⁰¹²³⁴⁵⁶⁷⁸⁹₀₁₂₃₄₅₆₇₈₉⓪①②③④⑤⑥⑦⑧⑨", r)
}

func isAlnum(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }

func onlyCase(s string, wanted func(rune) bool) bool {
	return strings.ContainsFunc(s, wanted) && !strings.ContainsFunc(s, func(r rune) bool { return isCased(r) && !wanted(r) })
}

func isTitle(s string) bool {
	afterCased := false
	for _, r := range s {
		if isCased(r) && isLower(r) != afterCased {
			return false
		}
		afterCased = isCased(r)
	}
	return strings.ContainsFunc(s, isCased)
}

func textPredicate(name string) func(string) bool {
	var holds func(rune) bool
	switch name {
	case "isascii":
		return isASCII
	case "istitle":
		return isTitle
	case "islower":
		return func(s string) bool { return onlyCase(s, isLower) }
	case "isupper":
		return func(s string) bool { return onlyCase(s, isUpper) }
	case "isprintable":
		return func(s string) bool { return s == "" || every(s, unicode.IsPrint) }
	case "isidentifier":
		return func(s string) bool { return every(s, isNamePart) && strings.IndexFunc(s, isNameStart) == 0 }
	case "isalnum":
		holds = isAlnum
	case "isalpha":
		holds = unicode.IsLetter
	case "isdecimal":
		holds = unicode.IsDigit
	case "isdigit":
		holds = isDigit
	case "isnumeric":
		holds = unicode.IsNumber
	case "isspace":
		holds = value.IsSpace
	default:
		return nil
	}
	return func(s string) bool { return every(s, holds) }
}
