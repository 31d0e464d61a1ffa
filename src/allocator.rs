//! Makes memory cheaper on Linux. A page fault for every 4 kB of a fresh field, and a miss in the
//! address cache for every brick that a ray visits, are otherwise a tenth of the work or more.

#![expect(unsafe_code, reason = "an allocator can only be written this way")]

use std::alloc::{GlobalAlloc, Layout, System};

const PAGE: usize = 1 << 12;
/// Blocks of this many bytes are sure to hold a whole huge page.
const LARGE: usize = 1 << 22;
/// Blocks up to this size are moved and never resized. One from glibc's per-thread cache may be of
/// another thread's arena, where `realloc` would keep it, and both threads would queue for one lock.
const SMALL: usize = 1 << 11;

/// The system's allocator, asking for huge pages under large blocks.
struct HugePages;

#[global_allocator]
static ALLOCATOR: HugePages = HugePages;

/// Lets each frame reuse the memory that the last one freed. Call it before any thread starts.
pub fn keep_freed_memory() {
    // SAFETY: these only set the sizes at which the C library maps and returns memory.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 1 << 24);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 1 << 27);
    }
}

fn advised(block: *mut u8, size: usize) -> *mut u8 {
    if size >= LARGE && !block.is_null() {
        let lead = block.addr() % PAGE;
        // SAFETY: the pages are mapped, and this advice changes no byte of them. It may be refused.
        unsafe { libc::madvise(block.wrapping_sub(lead).cast(), size + lead, libc::MADV_HUGEPAGE) };
    }
    block
}

// SAFETY: every block comes from the system's allocator, and goes back to it with the same layout.
unsafe impl GlobalAlloc for HugePages {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are those that `System` asks for.
        advised(unsafe { System.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        advised(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        if layout.size() > SMALL {
            // SAFETY: as above.
            return advised(unsafe { System.realloc(block, layout, size) }, size);
        }
        // SAFETY: the caller promises that `size` makes a layout. Both blocks hold what is copied,
        // and the old one is freed only once it has been.
        unsafe {
            let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, layout.size().min(size));
                self.dealloc(block, layout);
            }
            moved
        }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(block, layout) }
    }
}
