package model

// PodQuery picks pods. Each field that is set narrows it.
type PodQuery struct {
	Namespace string
	Node      string
	Labels    map[string]string
	// FromWatchCache asks for the API server's own cache, which answers at once and may trail by a moment.
	FromWatchCache bool
}

// LoadOf adds up the pods that have not finished.
func LoadOf(pods []*Pod) (load Load) {
	for _, pod := range pods {
		if !pod.Finished() {
			load = Load{Pods: load.Pods + 1, Requests: load.Requests.Plus(pod.Requests)}
		}
	}
	return load
}
