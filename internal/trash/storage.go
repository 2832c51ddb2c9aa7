package trash

import (
	"encoding/json"
	"iter"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	csitranslation "k8s.io/csi-translation-lib"
	"k8s.io/klog/v2"
)

// Handle returns the storage system's own name for a volume's disk.
func Handle(volume *corev1.PersistentVolume) string {
	switch source := sourceOf(volume); {
	case source.CSI != nil:
		return source.CSI.VolumeHandle
	case source.NFS != nil:
		return source.NFS.Server + ":" + source.NFS.Path
	case source.HostPath != nil:
		return source.HostPath.Path
	case source.Local != nil:
		return source.Local.Path
	default:
		text, _ := json.Marshal(source) // This type always encodes.
		return string(text)
	}
}

// sourceOf gives an in-tree disk as its CSI driver knows it, since a volume of either kind can name it.
func sourceOf(volume *corev1.PersistentVolume) corev1.PersistentVolumeSource {
	if translator := csitranslation.New(); translator.IsPVMigratable(volume) {
		if translated, err := translator.TranslateInTreePVToCSI(klog.Logger{}, volume); err == nil {
			return translated.Spec.PersistentVolumeSource
		}
	}
	return volume.Spec.PersistentVolumeSource
}

// place is where a volume's data is: a folder on a server or on a node, or a whole disk.
type place struct {
	// host is onNode, a server, or a driver and a handle.
	host, folder string
}

const onNode = "node"

func folderOn(host string, folders ...string) place {
	return place{host, path.Join("/", path.Join(folders...))}
}

func serverFolder(server string, folders ...string) place {
	return folderOn("server "+strings.ToLower(strings.Trim(server, "[]")), folders...)
}

func placesOf(volume *corev1.PersistentVolume) []place {
	switch source := sourceOf(volume); {
	case source.CSI != nil:
		return append(csiFolders(source.CSI), folderOn("csi "+source.CSI.Driver+" "+source.CSI.VolumeHandle))
	case source.NFS != nil:
		return []place{serverFolder(source.NFS.Server, source.NFS.Path)}
	case source.HostPath != nil, source.Local != nil:
		return []place{folderOn(onNode, Handle(volume))}
	default:
		return []place{folderOn("other " + Handle(volume))}
	}
}

// csiFolders reads the attributes of the NFS and SMB drivers, which give each volume a handle of its own even in one folder.
func csiFolders(source *corev1.CSIPersistentVolumeSource) []place {
	attributes := map[string]string{}
	for key, value := range source.VolumeAttributes {
		attributes[strings.ToLower(key)] = value
	}
	server, share, subDir := attributes["server"], attributes["share"], attributes["subdir"]
	if address, isSMB := strings.CutPrefix(strings.ReplaceAll(attributes["source"], `\`, "/"), "//"); isSMB {
		server, share, _ = strings.Cut(address, "/")
	}
	switch {
	case server != "" && share != "":
		return []place{serverFolder(server, share, subDir)}
	case subDir != "":
		return []place{folderOn("driver "+source.Driver, subDir)}
	}
	return nil
}

// outwards yields the place, and then each that holds it.
func (p place) outwards() iter.Seq[place] {
	return func(yield func(place) bool) {
		for yield(p) && p.folder != "/" {
			p.folder = path.Dir(p.folder)
		}
	}
}

// Sharing finds out which of some volumes share their storage with another. Purging one would erase the other's data.
type Sharing struct {
	// at has the volumes by their own place, and within by each place that holds it.
	at, within map[place][]*corev1.PersistentVolume
	others     map[string]string
}

// NewSharing takes the volumes in question.
func NewSharing(volumes []*corev1.PersistentVolume) *Sharing {
	s := &Sharing{at: map[place][]*corev1.PersistentVolume{}, within: map[place][]*corev1.PersistentVolume{}, others: map[string]string{}}
	for _, volume := range volumes {
		for _, own := range placesOf(volume) {
			s.at[own] = append(s.at[own], volume)
			for outer := range own.outwards() {
				s.within[outer] = append(s.within[outer], volume)
			}
		}
	}
	return s
}

// provisionersRoot labels the volume through which that provisioner mounts its whole export. It has no data of its own.
const provisionersRoot = "nfs-subdir-external-provisioner"

// See must be given every volume of the cluster. It keeps none.
func (s *Sharing) See(other *corev1.PersistentVolume) {
	if metav1.HasLabel(other.ObjectMeta, provisionersRoot) {
		return
	}
	for _, its := range placesOf(other) {
		meeting := slices.Clone(s.within[its])
		for outer := range its.outwards() {
			meeting = append(meeting, s.at[outer]...)
		}
		for _, volume := range meeting {
			if volume.Name != other.Name && (its.host != onNode || !onOtherNodes(volume, other)) {
				s.others[volume.Name] = other.Name
			}
		}
	}
}

// With names a volume that shares this one's storage, or returns "".
func (s *Sharing) With(volume *corev1.PersistentVolume) string { return s.others[volume.Name] }

// onOtherNodes reports whether no node can reach both volumes.
func onOtherNodes(a, b *corev1.PersistentVolume) bool {
	theirs := requiredValues(b)
	for key, values := range requiredValues(a) {
		if other, both := theirs[key]; both && !slices.ContainsFunc(values, func(value string) bool {
			return slices.Contains(other, value)
		}) {
			return true
		}
	}
	return false
}

// requiredValues returns the values that a node's labels and fields must have, where the affinity is simple enough to say.
func requiredValues(volume *corev1.PersistentVolume) map[string][]string {
	affinity := volume.Spec.NodeAffinity
	if affinity == nil || affinity.Required == nil || len(affinity.Required.NodeSelectorTerms) != 1 {
		return nil
	}
	required, term := map[string][]string{}, affinity.Required.NodeSelectorTerms[0]
	for _, requirement := range slices.Concat(term.MatchExpressions, term.MatchFields) {
		if requirement.Operator == corev1.NodeSelectorOpIn {
			required[requirement.Key] = requirement.Values
		}
	}
	return required
}
