package runbook

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/duration"
)

const (
	excerptRunes = 256
	// MaxListed is how many items of a list a message names.
	MaxListed = 8
)

// Printable spells out whatever could start a new line, move a cursor or reorder text.
func Printable(s string) string {
	if !strings.ContainsFunc(s, unprintable) {
		return s
	}
	var b strings.Builder
	var previous rune
	for _, r := range s {
		// A joiner is part of an emoji, or of a word in Persian. Anywhere else it would hide.
		joins := unicode.Is(unicode.Join_Control, r) && previous > unicode.MaxASCII && !unprintable(previous)
		if previous = r; unprintable(r) && !joins {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

func unprintable(r rune) bool {
	return r == utf8.RuneError || !unicode.IsPrint(r)
}

// Excerpt cuts free text, such as an annotation or an error, to a length that suits a message.
func Excerpt(s string) string {
	runes := 0
	for i := range s {
		if runes++; runes > excerptRunes {
			return s[:i] + "..."
		}
	}
	return s
}

// List joins the first MaxListed items, and counts the rest.
func List(items []string) string {
	var shown []string
	for _, item := range items[:min(len(items), MaxListed)] {
		shown = append(shown, Excerpt(item))
	}
	list := strings.Join(shown, ", ")
	if rest := len(items) - len(shown); rest > 0 {
		list += fmt.Sprintf(" and %d more", rest)
	}
	return list
}

// Count returns "1 node" or "3 nodes".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// Age writes a duration as kubectl does. A negative one, which is clock skew, is "0s".
func Age(d time.Duration) string {
	return duration.HumanDuration(max(d, 0))
}

// Size writes a number of bytes as a manifest would, in whichever of Gi and G is shorter.
func Size(bytes int64) string {
	binary, decimal := resource.NewQuantity(bytes, resource.BinarySI).String(), resource.NewQuantity(bytes, resource.DecimalSI).String()
	if len(decimal) < len(binary) {
		return decimal
	}
	return binary
}
