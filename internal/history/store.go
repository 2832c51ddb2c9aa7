package history

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/util/retry"

	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/runbook"
)

const (
	// Name is the ConfigMap's.
	Name = "atmostone-history"
	// Key is where in it the history is, as JSON.
	Key = "history.json"
)

// Why a history cannot be used.
var (
	ErrMissing = errors.New("it does not exist")
	ErrCorrupt = errors.New("it is corrupt")
	ErrLater   = errors.New("it has a later format")
)

// Store is the ConfigMap of one install.
type Store struct {
	Client    corev1client.ConfigMapsGetter
	Namespace string
	// Creates is for a guard outside the cluster, which has no chart to own the ConfigMap.
	Creates bool
}

func (s Store) String() string { return "ConfigMap " + s.Namespace + "/" + Name }

// Read returns the history. A ConfigMap with no data has an empty one.
func (s Store) Read(ctx context.Context) (*History, error) {
	_, h, err := s.read(ctx)
	return h, s.explain(err)
}

// readIfChanged returns nil while the history is at the given version, which costs only a read of its metadata.
func (s Store) readIfChanged(ctx context.Context, headers metadata.Interface, version *string) (*History, error) {
	header, err := headers.Resource(kinds.ConfigMap.Resource()).Namespace(s.Namespace).Get(ctx, Name, metav1.GetOptions{})
	if err == nil && header.ResourceVersion == *version {
		return nil, nil
	}
	stored, h, err := s.read(ctx)
	if err == nil {
		*version = stored.ResourceVersion
	}
	return h, s.explain(err)
}

func (s Store) read(ctx context.Context) (*corev1.ConfigMap, *History, error) {
	stored, err := s.Client.ConfigMaps(s.Namespace).Get(ctx, Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) && s.Creates {
		stored, err = &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: Name}}, nil
	} else if apierrors.IsNotFound(err) {
		err = ErrMissing
	}
	if err != nil {
		return nil, nil, err
	}
	h, err := parse(stored.Data[Key])
	return stored, h, err
}

func parse(text string) (*History, error) {
	h := &History{}
	if text == "" {
		return &History{Version: Version}, nil
	}
	// The version comes first, so it is known even if the rest does not parse.
	err := json.UnmarshalRead(strings.NewReader(text), h)
	switch {
	case h.Version > Version:
		return nil, fmt.Errorf("%w: version %d, where this program knows %d", ErrLater, h.Version, Version)
	case err != nil:
		return nil, fmt.Errorf("%w: %s", ErrCorrupt, runbook.Excerpt(err.Error()))
	case h.Version != Version:
		return nil, fmt.Errorf("%w: it has no version", ErrCorrupt)
	}
	return h, nil
}

// Update writes what change makes of the history, unless it returns false. It may call change more than once.
// A history that it cannot read is left as it is.
func (s Store) Update(ctx context.Context, change func(*History) bool) error {
	raced := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	return s.explain(retry.OnError(retry.DefaultBackoff, raced, func() error {
		stored, h, err := s.read(ctx)
		if err != nil || !change(h) {
			return err
		}
		text, err := h.fit()
		if err != nil {
			return err
		}
		stored.Data = labels.Merge(stored.Data, labels.Set{Key: string(text)})
		if client := s.Client.ConfigMaps(s.Namespace); stored.ResourceVersion == "" {
			_, err = client.Create(ctx, stored, metav1.CreateOptions{FieldManager: Name})
		} else {
			_, err = client.Update(ctx, stored, metav1.UpdateOptions{FieldManager: Name})
		}
		return err
	}))
}

// explain names the ConfigMap.
func (s Store) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the history in %s: %w", s, err)
}
