package check

import "fmt"

// The limits. Input past one is refused as soon as that is seen. Together they fit in 1 GiB of address
// space, of which the program and Go's runtime reserve all but 256 MiB.
const (
	MaxInputBytes = 32 << 20
	MaxDepth      = 200
	maxDocuments  = 100_000
	// The search for a repeated key in JSON makes several copies of it.
	maxKeyBytes = 64 << 10

	// MaxDocumentBytes and maxDocumentValues bound a YAML document, also with its aliases written out.
	// No YAML library streams, and each key or value takes hundreds of bytes.
	MaxDocumentBytes  = 16 << 20
	maxDocumentValues = 400_000
	// maxMarks bounds the parse that counts those values.
	maxMarks = 250_000

	// maxObjectBytes is more than the API server takes in a request.
	maxObjectBytes = 4 << 20
	// maxDecodedValues is low because an empty item in a list of containers decodes to 400 bytes.
	maxDecodedValues = 50_000

	// maxKeptBytes bounds what the caller holds until its report. entryBytes allows for an entry's findings.
	maxKeptBytes = 48 << 20
	entryBytes   = 1 << 10

	heapBytes = 160 << 20
)

// tally counts the problems and objects that a run keeps, from all its inputs.
type tally struct {
	bytes   int
	refused bool
}

func (t *tally) add(size int) { t.bytes += size + entryBytes }

// full reports whether reading must stop, and says so the first time.
func (r Reader) full(line int) bool {
	if r.kept.bytes > maxKeptBytes && !r.kept.refused {
		r.kept.refused = true
		r.Fail(Problem{line, fmt.Sprintf(
			"the objects and errors so far pass the limit of %d MiB, so the rest is not checked: check less at a time", maxKeptBytes>>20)})
	}
	return r.kept.refused
}

// marks counts the punctuation that can start a YAML value or comment. It cannot tell what is inside a
// string, so it may count too much, but each mark stands for three values at most.
func marks(text []byte) (count int) {
	for i, c := range text {
		switch c {
		case ',', '[', '{', '?', '#':
			count++
		case ':', '-':
			if i+1 == len(text) || text[i+1] <= ' ' || text[i+1] > '~' {
				count++
			}
		}
	}
	return count
}

// jsonBytes is the most that text takes in kubectl's JSON, which also escapes HTML.
func jsonBytes(text string) int {
	size := len(text)
	for _, c := range text {
		switch {
		case c == '\n' || c == '"' || c == '\\':
			size++
		case c < ' ' || c == '<' || c == '>' || c == '&' || c == '\u2028' || c == '\u2029':
			size += len(`\u0000`) - 1
		}
	}
	return size
}
