//! Repositories, their keys, and the script that installs from them and from URLs.

use minijinja::{Value, context};

use crate::host::builder::Builder;
use crate::host::template::render;
use crate::host::{Content, Origin};
use crate::model::{Destination, Download, Install, Mode, PackageManager, Packages, Repository};
use crate::secrets::Disclosure;

pub(super) fn add(builder: &mut Builder<'_, '_>) {
    let (pool, disclosure) = (builder.machine.pool, builder.inputs.disclosure);
    let Some(install) = &pool.software.install else { return };
    let packages = install.packages.as_ref().map(|packages| {
        packages.repositories.iter().for_each(|repository| add_repository(builder, repository, packages.manager));
        context! {
            manager => if packages.manager == PackageManager::Apt { "apt" } else { "dnf" },
            version => pool.version.package_version(),
            kubernetes => Value::from_iter(Packages::KUBERNETES.into_iter().filter(|name| !install.downloads_program(name))),
            names => packages.names.clone(),
            repositories => Value::from_iter(packages.repositories.iter().map(|repository| repository.name.as_str())),
        }
    });
    let context = context! {
        packages,
        version => pool.version.to_string(),
        downloads => Value::from_iter(install.downloads.iter().map(|one| download(one, disclosure))),
        extra_path => install.uses_extra_path().then_some(Install::EXTRA_PATH),
    };
    let origin = Origin::new("install", install.span);
    builder.add_text(Install::SCRIPT, render("install.sh", context), Mode::PRIVATE_PROGRAM, origin);
}

fn add_repository<'m>(builder: &mut Builder<'m, '_>, repository: &'m Repository, manager: PackageManager) {
    let Repository { name, url, key, is_key_armored, suite, components, span } = repository;
    let (template, path, key_path) = match manager {
        PackageManager::Apt => (
            "repository.sources",
            format!("/etc/apt/sources.list.d/{name}.sources"),
            format!("/etc/apt/keyrings/{name}.{}", if *is_key_armored { "asc" } else { "gpg" }),
        ),
        PackageManager::Dnf => {
            ("repository.repo", format!("/etc/yum.repos.d/{name}.repo"), format!("/etc/pki/rpm-gpg/RPM-GPG-KEY-{name}"))
        }
    };
    let context = context! {
        name => name.as_str(),
        url => builder.inputs.disclosure.url(url).to_string(),
        key => &key_path,
        suite => suite.as_str(),
        components => components.clone(),
    };
    let origin = Origin::new("install.packages.repositories", *span);
    builder.add_file(key_path, Content::Bytes(key), Mode::PUBLIC, origin);
    builder.add_text(
        path,
        render(template, context),
        if url.may_be_secret() { Mode::PRIVATE } else { Mode::PUBLIC },
        origin,
    );
}

fn download(download: &Download, disclosure: Disclosure) -> Value {
    let (kind, arguments) = match &download.place {
        Destination::File { path, mode } => ("file", vec![path.to_string(), mode.to_string()]),
        Destination::Archive { path, strip } => ("archive", vec![path.clone(), strip.to_string()]),
        Destination::Extension(name) => ("sysext", vec![name.to_string()]),
    };
    context! { kind, arguments, url => disclosure.url(&download.url).to_string(), sha256 => download.sha256.as_str() }
}
