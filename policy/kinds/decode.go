package kinds

import (
	"bytes"
	"fmt"
	"reflect"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Three bytes of JSON, "{},", can decode into a hundred. These keep a small body from filling the memory.
const (
	// MaxEntries bounds each list or map that the rules read, such as finalizers or labels.
	MaxEntries = 16384
	// maxAffinityBytes bounds a volume's node affinity, whose lists nest.
	maxAffinityBytes = 64 << 10
)

// Decode reads the next value as an object of this kind, and skips the fields that no rule reads.
func (k *Kind) Decode(d *jsontext.Decoder) (metav1.Object, error) {
	object := k.New()
	err := k.fields.decode(d, reflect.ValueOf(object).Elem())
	object.SetManagedFields(datingEntries(object.GetManagedFields()))
	return object, err
}

func (p projection) decode(d *jsontext.Decoder, into reflect.Value) error {
	if d.PeekKind() == 'n' {
		return d.SkipValue()
	}
	switch target := into.Addr().Interface().(type) {
	case **metav1.FieldsV1:
		raw, err := d.ReadValue()
		if ownsAcknowledgement(raw) {
			*target = metav1.NewFieldsV1(string(raw))
		}
		return err
	case **corev1.VolumeNodeAffinity:
		// It only adds advice to a denial, so one that is too large is left out.
		raw, err := d.ReadValue()
		if err != nil || len(raw) > maxAffinityBytes {
			return err
		}
		return json.Unmarshal(raw, target)
	case *metav1.Time:
		return json.UnmarshalDecode(d, &target.Time)
	case *map[string]string:
		return decodeDictionary(d, target)
	}
	switch {
	case into.Kind() == reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		return p.decode(d, into.Elem())
	case into.Kind() == reflect.Slice:
		return entries(d, '[', MaxEntries, func() error {
			return appendItem(into, func(item reflect.Value) error { return p.decode(d, item) })
		})
	case p == nil:
		return json.UnmarshalDecode(d, into.Addr().Interface())
	}
	return entries(d, '{', -1, func() error { return p.decodeField(d, into) })
}

func (p projection) decodeField(d *jsontext.Decoder, into reflect.Value) error {
	quoted, err := d.ReadValue()
	if err != nil {
		return err
	}
	name := quoted[1 : len(quoted)-1]
	if bytes.IndexByte(name, '\\') >= 0 {
		name, _ = jsontext.AppendUnquote(nil, quoted)
	}
	if f, kept := p[string(name)]; kept {
		return f.inner.decode(d, into.FieldByIndex(f.index))
	}
	_, err = d.ReadValue() // On bytes in memory, this is quicker than SkipValue.
	return err
}

func decodeDictionary(d *jsontext.Decoder, into *map[string]string) error {
	*into = map[string]string{}
	var key, value string
	return entries(d, '{', MaxEntries, func() error {
		err := json.UnmarshalDecode(d, &key)
		if err == nil {
			err = json.UnmarshalDecode(d, &value)
		}
		(*into)[key] = value
		return err
	})
}

// entries calls read for each entry of a list or a map. A negative limit is none.
func entries(d *jsontext.Decoder, begin jsontext.Kind, limit int, read func() error) error {
	token, err := d.ReadToken()
	if err != nil {
		return err
	}
	if token.Kind() != begin {
		return fmt.Errorf("%s has the wrong type", d.StackPointer())
	}
	for n := 0; d.PeekKind() != ']' && d.PeekKind() != '}'; n++ {
		if n == limit {
			return fmt.Errorf("%s has more than %d entries", d.StackPointer().Parent(), limit)
		}
		if err := read(); err != nil {
			return err
		}
	}
	_, err = d.ReadToken()
	return err
}
