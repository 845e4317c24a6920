package arm

import (
	"strconv"
	"strings"
)

// features are the lower-case letters of a size's name: p for Arm, d for a local disk.
func (s size) features() string {
	if parts := sizeName.FindStringSubmatch(s.name); parts != nil {
		return strings.ToLower(parts[3])
	}
	return ""
}

func (s size) arm64() bool { return strings.Contains(s.features(), "p") }

// localDiskGiB is the room for an ephemeral OS disk. From v4 on, only the sizes with a d have any, GPU sizes aside.
func (s size) localDiskGiB() int {
	if version := generation.FindStringSubmatch(strings.ToUpper(s.name)); version != nil && version[1] >= "4" && s.gpus == 0 && !strings.Contains(s.features(), "d") {
		return 0
	}
	return s.cores * 75 / 2
}

// hardware lists the capabilities that say what can run on a size, and what can be attached to it.
func (s size) hardware() []skuCapability {
	architecture, ephemeral := "x64", "False"
	if s.arm64() {
		architecture = "Arm64"
	}
	if s.localDiskGiB() > 0 {
		ephemeral = "True"
	}
	return []skuCapability{
		{"CpuArchitectureType", architecture}, {"MaxDataDiskCount", strconv.Itoa(min(2*s.cores, 32))},
		{"EphemeralOSDiskSupported", ephemeral}, {"MaxResourceVolumeMB", strconv.Itoa(s.localDiskGiB() << 10)},
	}
}
