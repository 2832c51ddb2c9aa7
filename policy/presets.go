package policy

// Preset trusts a well-known tool, under the accounts of its upstream default install.
type Preset struct {
	Name string
	// Default is whether the preset is on when the configuration does not mention it.
	Default bool
	Trusted []Trust
}

// Presets returns every preset.
func Presets() []Preset {
	const account = "system:serviceaccount:"
	down := []NodeState{NotReady, Unreachable}
	return []Preset{
		// It fences the machine before it deletes.
		{Name: "medik8s", Default: true, Trusted: []Trust{
			{User: account + "openshift-workload-availability:self-node-remediation-controller-manager", AnyState: true},
			{User: account + "openshift-workload-availability:fence-agents-remediation-controller-manager", AnyState: true},
		}},
		// It forces a running pod in order to suspend it.
		{Name: "elastic", Default: true, Trusted: []Trust{
			{User: account + "elastic-system:elastic-operator", NodeStates: []NodeState{Ready}},
		}},
		// It forces only a replica that a person has marked unrecoverable.
		{Name: "cloudnativepg", Default: true, Trusted: []Trust{
			{User: account + "cnpg-system:cnpg-manager", AnyState: true},
		}},
		// These two force once a node is down, with no proof that it is off.
		{Name: "longhorn", Trusted: []Trust{
			{User: account + "longhorn-system:longhorn-service-account", NodeStates: down},
		}},
		{Name: "piraeus", Trusted: []Trust{
			{User: account + "piraeus-datastore:ha-controller", NodeStates: down},
		}},
	}
}
