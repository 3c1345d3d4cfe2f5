//! Says what a function of MPI is, where no stand-in has taken its place.
//!
//! The standard keeps these prefixes for itself. A function that is not listed may move data.

use autodiff_ir::Role;

/// How the names of the functions start that handle only integers, text and handles.
const BOOKKEEPING: &str = "Abort Barrier Buffer_ Cancel Cart Comm_ Dims_create Dist_graph_ Err \
    Finalize Get_address Get_count Get_elements Get_library_version Get_processor_name Get_version \
    Graph Group_ Ibarrier Improbe Info_ Init Intercomm_ Iprobe Is_thread_main Mprobe Op_ Pack_size \
    Probe Query_thread Request_ Test Topo_test Type_ Wait Wtick Wtime";

pub fn role(symbol: &str) -> Option<Role> {
    let name = ["MPI_", "PMPI_", "MPIX_"].iter().find_map(|it| symbol.strip_prefix(it))?;
    // An attribute is a pointer that MPI keeps, and may lead anywhere.
    if name.starts_with("File_") || name.ends_with("_attr") {
        return None;
    }
    if BOOKKEEPING.split_whitespace().any(|start| name.starts_with(start)) {
        return Some(Role::Inactive { writes: u32::MAX });
    }
    // Any send matches any receive, so the other rank's call may be one that has a rule.
    let words = name.to_lowercase();
    Some(Role::Messaging { blind: ["send", "recv", "start"].iter().any(|it| words.contains(it)) })
}
