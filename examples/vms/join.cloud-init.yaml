#cloud-config
# Joins one VM with its own short-lived token. The image must already hold
# containerd, kubelet and kubeadm, and for GPU sizes the NVIDIA driver and toolkit.
write_files:
  - path: /etc/default/kubelet
    content: |
      KUBELET_EXTRA_ARGS=--provider-id={{.ProviderID}} --max-pods={{.MaxPods}} --node-labels={{.Labels}},topology.kubernetes.io/region={{.Region}},node.kubernetes.io/instance-type={{.Size}}{{if .Zone}},topology.kubernetes.io/zone={{.Region}}-{{.Zone}}{{end}}{{if .Taints}} --register-with-taints={{.Taints}}{{end}}
  - path: /run/fleettui/discovery.conf
    permissions: "0600"
    content: |
      apiVersion: v1
      kind: Config
      clusters:
        - name: cluster
          cluster:
            server: {{.Server}}
            certificate-authority-data: {{.CACertBase64}}
      contexts:
        - name: join
          context: {cluster: cluster, user: join}
      current-context: join
      users:
        - name: join
          user:
            token: {{.Token}}
runcmd:
  - [kubeadm, join, --discovery-file, /run/fleettui/discovery.conf, --node-name, "{{.Name}}"]
  - [rm, -r, /run/fleettui]
