package check

import (
	"errors"
	"reflect"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// maxParameterBytes is enough for the names and numbers that the rules read. A longer default, used
// often, would only fill the memory.
const maxParameterBytes, maxParameterUses = 253, 50_000

func isTemplate(source Object) bool {
	return source.Kind == "Template" && (source.APIVersion == "template.openshift.io/v1" || source.APIVersion == "v1")
}

// withParameters decodes the objects of an OpenShift Template with its parameters' defaults filled in.
// Text where something else belongs, such as a size with no default, is left out.
func withParameters(source Object) []json.Options {
	var template struct {
		Parameters []struct {
			Name  string         `json:"name"`
			Value jsontext.Value `json:"value"`
		} `json:"parameters"`
	}
	_ = source.Decode(&template) // Parameters that cannot be read have no defaults.
	var pairs []string
	for _, parameter := range template.Parameters {
		if value := strings.Trim(string(parameter.Value), `"`); value != "" && len(value) <= maxParameterBytes {
			pairs = append(pairs, "${"+parameter.Name+"}", value, "${{"+parameter.Name+"}}", value)
		}
	}
	defaults := strings.NewReplacer(pairs...)
	return []json.Options{json.WithUnmarshalers(json.UnmarshalFromFunc(func(decoder *jsontext.Decoder, into any) error {
		if decoder.PeekKind() != '"' {
			return errors.ErrUnsupported
		}
		quoted, err := decoder.ReadValue()
		filled := defaults.Replace(string(quoted))
		if json.Unmarshal([]byte(filled), into) != nil && json.Unmarshal([]byte(strings.Trim(filled, `"`)), into) != nil {
			reflect.ValueOf(into).Elem().SetZero()
		}
		return err
	}))}
}
