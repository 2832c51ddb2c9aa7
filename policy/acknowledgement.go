package policy

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/internal/risk"
)

// Acknowledgement judges the one that lets a stored object itself be forced out of the cluster.
func (c Config) Acknowledgement(object metav1.Object, now time.Time) risk.Acknowledgement {
	return risk.RequireReason(risk.Of(object).On(object, now, c.AcknowledgementTTL), c.RequireReason)
}
