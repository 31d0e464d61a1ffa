//! Makes memory cheaper on Linux. A page fault for every 4 kB of a fresh field, and a miss in the
//! address cache for every brick that a ray visits, are otherwise a tenth of the work or more.

#![expect(unsafe_code, reason = "an allocator can only be written this way")]

use std::alloc::{GlobalAlloc, Layout, System};

const PAGE: usize = 1 << 12;
/// Blocks of this many bytes are sure to hold a whole huge page.
const LARGE: usize = 1 << 22;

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

// SAFETY: every call goes to the system's allocator as it came, and its answer comes back unchanged.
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
        // SAFETY: as above.
        advised(unsafe { System.realloc(block, layout, size) }, size)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(block, layout) }
    }
}
