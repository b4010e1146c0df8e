package survey

import (
	"encoding/json"
	"slices"
	"strconv"

	"github.com/slipway-project/slipway/internal/cluster/spec"
)

// Etcd is the membership as one member sees it.
type Etcd struct {
	ClusterID string
	Members   []Member
}

// Member is one of etcd's. One that has never started has no name.
type Member struct {
	ID        string   `json:"id"`
	Name      string   `json:"name"`
	PeerURLs  []string `json:"peerURLs"`
	IsLearner bool     `json:"isLearner"`
	// IsHealthy is set if the member answers, and has a quorum behind it.
	IsHealthy bool `json:"healthy"`
}

// ParseEtcd reads the answer to a member list, given the IDs of the healthy members. Anything else gives nil.
func ParseEtcd(list string, healthy []string) *Etcd {
	var answer struct {
		Header struct {
			ClusterID string `json:"cluster_id"`
		}
		Members []Member
	}
	if json.Unmarshal([]byte(list), &answer) != nil || len(answer.Members) == 0 {
		return nil
	}
	for i, member := range answer.Members {
		if _, err := strconv.ParseUint(member.ID, 10, 64); err != nil {
			return nil
		}
		answer.Members[i].IsHealthy = slices.Contains(healthy, member.ID)
	}
	return &Etcd{answer.Header.ClusterID, answer.Members}
}

// HasQuorum reports whether etcd can take writes. e may be nil.
func (e *Etcd) HasQuorum() bool {
	return e != nil && slices.ContainsFunc(e.Members, func(m Member) bool { return m.IsHealthy })
}

// Node is what the API says of one.
type Node struct {
	Name, Address, Version string
	Labels, Annotations    map[string]string
	Taints                 []spec.Taint
	IsReady, IsCordoned    bool
}

// ParseNodes reads a list of nodes. It returns nil only if that is not what it is given.
func ParseNodes(list string) []Node {
	var answer struct {
		Items []struct {
			Metadata struct {
				Name                string
				Labels, Annotations map[string]string
			}
			Spec struct {
				Unschedulable bool
				Taints        []spec.Taint
			}
			Status struct {
				Addresses  []struct{ Type, Address string }
				Conditions []struct{ Type, Status string }
				NodeInfo   struct{ KubeletVersion string }
			}
		}
	}
	if json.Unmarshal([]byte(list), &answer) != nil || answer.Items == nil {
		return nil
	}
	nodes := []Node{}
	for _, item := range answer.Items {
		node := Node{
			Name: item.Metadata.Name, Labels: item.Metadata.Labels, Annotations: item.Metadata.Annotations,
			Version: item.Status.NodeInfo.KubeletVersion, IsCordoned: item.Spec.Unschedulable, Taints: item.Spec.Taints,
		}
		for _, address := range item.Status.Addresses {
			if address.Type == "InternalIP" && node.Address == "" {
				node.Address = address.Address
			}
		}
		for _, condition := range item.Status.Conditions {
			node.IsReady = node.IsReady || condition.Type == "Ready" && condition.Status == "True"
		}
		nodes = append(nodes, node)
	}
	return nodes
}

// ParseServices counts the ready pods of each Deployment and DaemonSet in a list. It returns nil if it is given no list.
func ParseServices(list string) map[string]int {
	var answer struct {
		Items []struct {
			Metadata struct{ Name string }
			Status   struct{ ReadyReplicas, NumberReady int }
		}
	}
	if json.Unmarshal([]byte(list), &answer) != nil {
		return nil
	}
	ready := map[string]int{}
	for _, item := range answer.Items {
		ready[item.Metadata.Name] = item.Status.ReadyReplicas + item.Status.NumberReady
	}
	return ready
}

// HasItems reports whether text is a list of the API's that is not empty.
func HasItems(list string) bool {
	var answer struct{ Items []struct{} }
	return json.Unmarshal([]byte(list), &answer) == nil && len(answer.Items) > 0
}
