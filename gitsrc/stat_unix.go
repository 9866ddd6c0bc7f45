//go:build unix

package gitsrc

import (
	"time"

	"golang.org/x/sys/unix"
)

func lstat(path string) (fileStat, error) {
	var st unix.Stat_t
	err := unix.Lstat(path, &st)
	return fileStat{st.Size, st.Mode&0o100 != 0, time.Unix(st.Mtim.Unix()), time.Unix(st.Ctim.Unix()), uint32(st.Ino)}, err
}
