//! What backends and fetchers share to reach the outside.

mod clock;
mod google;
mod http;
mod io;
mod settings;
mod staging;
mod tether;
mod user_files;

pub use self::clock::today;
pub use self::google::{GoogleLogin, GoogleSource};
pub use self::http::{Connection, Http, Network, Reply, root_cause, under};
pub use self::io::{Io, locked};
pub use self::settings::Settings;
pub use self::staging::{Busy, Exclusive, staged_file};
pub use self::tether::Tether;
pub use self::user_files::{
    add_user_file, create_private_dir, read_toml, save_private, save_private_under_lock, user_files,
};
