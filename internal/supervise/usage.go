package supervise

import (
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// Samples begin close together, for short jobs.
const firstSample, slowestSample = 50 * time.Millisecond, 3 * time.Second

// usage is in bytes.
type usage struct{ memory, disk int64 }

func mebibytes(bytes int64) int64 { return (bytes + 1<<20 - 1) >> 20 }

// measure samples the job until the returned function is called, which gives the peaks.
func measure(dataDir string) func() usage {
	result := make(chan usage)
	go func() {
		var peak usage
		for wait := firstSample; ; wait = min(2*wait, slowestSample) {
			peak = usage{max(peak.memory, residentBelow(os.Getpid())), max(peak.disk, folderSize(dataDir))}
			select {
			case result <- peak:
				return
			case <-time.After(wait):
			}
		}
	}()
	return func() usage { return <-result }
}

// residentBelow sums the resident memory of a process and its descendants. It is 0 without /proc.
func residentBelow(root int) int64 {
	const parentField, pagesField = 1, 21 // counted from after the command's name
	pages, children := map[int]int64{}, map[int][]int{}
	paths, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range paths {
		stat, _ := os.ReadFile(path) // a process may end meanwhile
		fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
		if len(fields) > pagesField {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
			parent, _ := strconv.Atoi(fields[parentField])
			pages[pid], _ = strconv.ParseInt(fields[pagesField], 10, 64)
			children[parent] = append(children[parent], pid)
		}
	}
	var total int64
	for queue := []int{root}; len(queue) > 0; queue = append(queue[1:], children[queue[0]]...) {
		total += pages[queue[0]]
	}
	return total * int64(os.Getpagesize())
}

// folderSize skips what it cannot read, as files come and go under it.
func folderSize(dir string) (size int64) {
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().IsRegular() {
			size += info.Size()
		}
		return nil
	})
	return size
}
