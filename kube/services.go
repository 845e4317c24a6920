package kube

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleettui/fleettui/kube/watch"
	"github.com/fleettui/fleettui/model"
)

// publicIPAnnotations are those by which Azure's cloud provider lets a Service name a public IP or its address.
var publicIPAnnotations = []string{"azure-pip-name", "azure-pip-name-ipv6", "azure-load-balancer-ipv4", "azure-load-balancer-ipv6"}

// ListServices lists the Services, with the public IPs that each refers to.
func (c *Cluster) ListServices(ctx context.Context) ([]model.Service, error) {
	return watch.List(ctx, c.api, watch.Collection[corev1.Service]{Path: coreAPI + "/services"}, trimService)
}

func trimService(object *corev1.Service) model.Service {
	service := model.Service{Name: object.Namespace + "/" + object.Name}
	add := func(references ...string) {
		for _, reference := range references {
			if reference = strings.TrimSpace(reference); reference != "" {
				service.PublicIPs = append(service.PublicIPs, reference)
			}
		}
	}
	for _, name := range publicIPAnnotations {
		add(object.Annotations["service.beta.kubernetes.io/"+name])
	}
	add(strings.Split(object.Annotations["service.beta.kubernetes.io/azure-additional-public-ips"], ",")...)
	add(object.Spec.LoadBalancerIP)
	add(object.Spec.ExternalIPs...)
	for _, ingress := range object.Status.LoadBalancer.Ingress {
		add(ingress.IP)
	}
	return service
}
