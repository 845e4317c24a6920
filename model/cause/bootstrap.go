package cause

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/fleettui/fleettui/model"
)

// exitCode is what some exit codes of AKS's Linux bootstrap script (CSE) mean.
type exitCode struct {
	codes           []int
	errorName       string // after VMExtensionError_, for messages that give no number
	meaning, advice string
}

const checkEgress = "first let the subnet reach AKS's required endpoints: check its firewall, NSG and route table"

var exitCodes = []exitCode{
	{[]int{50}, "OutboundConnFail", "it has no outbound connection", checkEgress},
	{[]int{51}, "K8SAPIServerConnFail", "it cannot reach the API server", "first check the API server's authorized IP ranges, and the subnet's firewall and NSG"},
	{[]int{52, 53}, "K8SAPIServerDNSLookupFail", "it cannot resolve the API server's name", "first check the network's DNS servers and the private DNS zone's link"},
	{[]int{31}, "K8SDownloadTimeout", "the download of Kubernetes timed out", checkEgress},
	{[]int{41}, "CniDownloadTimeout", "the download of the CNI plugins timed out", checkEgress},
	{[]int{34}, "KubeletStartFail", "the kubelet did not start", "first check the pool's kubelet settings, labels and taints"},
	{[]int{83, 84, 85, 86, 87}, "", "the GPU driver, device plugin or card failed", ""},
	{[]int{99}, "AptUpdateTimeout", "the update of the package index timed out", checkEgress},
	{[]int{124}, "", "the script was killed at its time limit or, on older images, the VHD log is missing", ""},
	{[]int{65}, "VHDFileNotFound", "the image's VHD log is missing", ""},
	{[]int{211}, "", "it cannot reach the bootstrap registry", "first check the registry's private endpoint and DNS"},
	{[]int{212}, "", "the bootstrap registry refused it", "first give the kubelet's identity AcrPull on the registry"},
	{[]int{216, 217, 218, 219}, "", "LocalDNS did not start", "first check the pool's LocalDNS profile"},
}

// Windows has numbers of its own.
var windowsExitCodes = []exitCode{{[]int{5}, "", "it cannot reach the API server", checkEgress}}

var (
	exitStatus = regexp.MustCompile(`(?i)(?:exit status[= ]|ExitCode\\?"?: ?\\?"?)(\d{1,3})\b`)
	errorName  = regexp.MustCompile(`VMExtensionError_(\w+)`)
	isCSE      = regexp.MustCompile(`(?i)vmssCSE|cse-agent|\bCSE\b|VMExtensionError_`)
)

// Bootstrap decodes a failure of AKS's bootstrap script. It is nil for any other fault, another extension's included.
func Bootstrap(fault *model.Fault, windows bool) *Cause {
	if fault == nil || !isCSE.MatchString(fault.Code+" "+fault.Message) || !strings.Contains(strings.ToLower(fault.Code+fault.Message), "extension") {
		return nil
	}
	known, code, name := exitCodes, 0, ""
	if windows || strings.Contains(strings.ToLower(fault.Message), "windows") {
		known = windowsExitCodes
	}
	if match := errorName.FindStringSubmatch(fault.Code + " " + fault.Message); match != nil {
		name = match[1]
	}
	if match := exitStatus.FindStringSubmatch(fault.Message); match != nil {
		code, _ = strconv.Atoi(match[1]) // at most three digits
	}
	at := slices.IndexFunc(known, func(e exitCode) bool { return slices.Contains(e.codes, code) })
	if at < 0 && name != "" {
		known, at = exitCodes, slices.IndexFunc(exitCodes, func(e exitCode) bool { return strings.EqualFold(e.errorName, name) })
	}
	c := &Cause{Name: "bootstrap-" + name, Text: "Its bootstrap script failed", Fix: FixReplace}
	switch {
	case code != 0:
		c.Name, c.Text = fmt.Sprint("bootstrap-", code), fmt.Sprint(c.Text, " with exit code ", code)
	case name != "":
		c.Text += " with " + name
	default:
		c.Text = quoting(c.Text, fault.Message)
	}
	if at >= 0 {
		c.Text, c.Advice = c.Text+": "+known[at].meaning, known[at].advice
	}
	return c
}

// Windows reports whether a machine is known to run Windows.
func Windows(m *model.Machine) bool {
	return m.Labels()["kubernetes.io/os"] == "windows" || strings.Contains(strings.ToLower(string(m.Image)), "windows")
}

func bootstrapFailed(e Evidence) *Cause { return Bootstrap(e.fault(), Windows(e.Machine)) }
