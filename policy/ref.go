package policy

// The API groups of the two operators whose objects the rules read.
const (
	KruiseGroup   = "apps.kruise.io"
	PostgresGroup = "postgresql.cnpg.io"
)
